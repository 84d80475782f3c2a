"""One module for each command, which imports what it needs only when it runs.

Here are the arguments that several of them take.
"""

import argparse
from pathlib import Path


def add_config_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-cd",
        "--config-dir",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a conf folder of your own; ./conf is read anyway",
    )


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="such as algo=trpo env=hopper steps=1e6"
    )
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="sweep over values such as seed=1,2,3"
    )
    add_config_dir(parser)
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="start from an experiment file, or a whole config such as a run's config.yaml",
    )
    parser.set_defaults(more_help=_choices)


def _choices() -> str:
    from ..config.folders import config_folders
    from ..review.listing import describe_briefly

    return describe_briefly(config_folders())


def add_checkpoint(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--checkpoint", type=int, metavar="STEP", help="use this checkpoint, and not the newest"
    )


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust", action="store_true", help="run the code that someone else's folder names"
    )


def add_stored_policy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the run's folder")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--best", action="store_true", help="use the best checkpoint")
    add_checkpoint(which)
    add_trust(parser)
