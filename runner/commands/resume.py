"""Continue a run or a sweep in place."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..options import add_checkpoint

if TYPE_CHECKING:
    from ..launch.launcher import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the folder of the run or the sweep"
    )
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="such as steps=2e6 launcher.num_cpu=4"
    )
    add_checkpoint(parser)


def run(args: argparse.Namespace) -> int:
    return resume(args).exit_status


def resume(args: argparse.Namespace) -> Result:
    from ...contracts import ConfigError
    from ..launch.world import in_world
    from ..resume import resume_run
    from ..run_folder import RunFolder
    from ..sweeps.folder import SweepFolder
    from ..users_modules import find_users_modules

    folder, sweep = RunFolder(args.folder), SweepFolder(args.folder)
    find_users_modules(folder if folder.holds_run() else None)
    if sweep.holds_sweep():
        from ..sweeps.sweep import resume_sweep

        if args.checkpoint is not None:
            raise ConfigError("it is for one run. Give that job's folder.", "--checkpoint")
        return in_world(lambda world: resume_sweep(sweep, args.overrides, world))
    return in_world(lambda world: resume_run(folder, args.overrides, args.checkpoint, world))
