"""Train one run, or a sweep of them."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from ..options import add_job_options

if TYPE_CHECKING:
    from ..launch.launcher import Result
    from ..launch.mpi_ranks import MpiRanks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    return train(args).exit_status


def train(args: argparse.Namespace) -> Result:
    from ..config.compose import Composer
    from ..config.folders import config_folders
    from ..config.jobs import make_plan
    from ..launch.world import in_world
    from ..users_modules import find_users_modules

    def lead(world: MpiRanks | None) -> Result:
        composer = Composer(config_folders(args.config_dir), args.config)
        plan = make_plan(composer, args.overrides, args.multirun, world.size if world else None)
        from ..start import start_plan  # Only now, so that a mistake is told without delay.

        return start_plan(plan, args.arguments, world)

    find_users_modules()
    return in_world(lead)
