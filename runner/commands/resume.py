"""Continue a run or a sweep in place."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from . import add_checkpoint, add_trust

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
    add_trust(parser)


def run(args: argparse.Namespace) -> int:
    return resume(args).exit_status


def resume(args: argparse.Namespace) -> Result:
    from ...contracts import ConfigError
    from ..launch.resume import resume_run
    from ..launch.world import World, in_world
    from ..storage.run_folder import RunFolder
    from ..storage.sweep_folder import SweepFolder
    from ..user_code.trust import code_of_run, code_of_sweep

    folder, sweep = RunFolder(args.folder), SweepFolder(args.folder)

    def lead(world: World) -> Result:
        if not sweep.holds_sweep():
            with code_of_run(folder, args.trust, args.overrides):
                return resume_run(folder, args.overrides, args.checkpoint, world)
        from ..sweeps.sweep import resume_sweep

        if args.checkpoint is not None:
            raise ConfigError("it is for one run. Give that job's folder.", "--checkpoint")
        with code_of_sweep(sweep, args.trust, args.overrides):
            return resume_sweep(sweep, args.overrides, world)

    return in_world(lead)
