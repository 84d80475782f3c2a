"""One module for each command, which imports what it needs only when it runs.

Here are the arguments that several of them take.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..config.compose import Composer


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
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument(
        "-c", "--cfg", choices=("job", "hydra", "all"), help="print the config, and run nothing"
    )
    shown.add_argument(
        "-i",
        "--info",
        nargs="?",
        const="all",
        choices=("all", "config", "defaults", "defaults-tree", "plugins", "searchpath"),
        help="print how the config is composed, and run nothing",
    )
    parser.add_argument("-p", "--package", metavar="KEY", help="with --cfg: only this part")
    parser.add_argument("--resolve", action="store_true", help="with --cfg: follow references")
    for flags in (("-cn", "--config-name"), ("-cp", "--config-path")):
        parser.add_argument(*flags, type=_no_other_primary_config, help=argparse.SUPPRESS)
    parser.set_defaults(more_help=_choices)


def _no_other_primary_config(_: str) -> None:
    raise argparse.ArgumentTypeError(
        "the primary config is drillbook's own. Start from a file of yours with --config FILE, "
        "and add a folder with --config-dir DIR"
    )


def composer_for(args: argparse.Namespace, opens_envs: bool = False) -> Composer:
    """For the arguments of `add_job_options`."""
    from ..config.compose import Composer
    from ..config.folders import config_folders
    from ..storage.config_file import read_config_file
    from ..user_code.importing import find_users_modules

    find_users_modules()
    return Composer(config_folders(args.config_dir), args.config, read_config_file, opens_envs)


def print_config_if_asked(args: argparse.Namespace) -> bool:
    from ...contracts import ConfigError

    if not args.cfg and (args.package or args.resolve):
        raise ConfigError("it needs --cfg job.", "--package" if args.package else "--resolve")
    if args.cfg or args.info:
        from ..messages import say
        from ..planning.inspection import Inspection

        job = Inspection(composer_for(args), args.overrides, args.multirun)
        say(job.config(args.cfg, args.package, args.resolve) if args.cfg else job.info(args.info))
    return bool(args.cfg or args.info)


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
