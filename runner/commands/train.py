"""Train one run, or a sweep of them."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from . import add_job_options

if TYPE_CHECKING:
    from ..launch.launcher import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    return train(args).exit_status


def train(args: argparse.Namespace) -> Result:
    from ..config.compose import Composer
    from ..config.folders import config_folders
    from ..launch.world import World, in_world
    from ..planning.jobs import make_plan, refuse_overwriting_the_source
    from ..redaction import KNOWN_SECRETS, variables_in
    from ..storage.config_file import read_config_file
    from ..user_code.importing import find_users_modules

    def lead(world: World) -> Result:
        folders = config_folders(args.config_dir)
        composer = Composer(folders, args.config, read_config_file, opens_envs=True)
        plan = make_plan(composer, args.overrides, args.multirun, world.size if world else None)
        KNOWN_SECRETS.names |= variables_in(*(job.document for job in plan.jobs))
        refuse_overwriting_the_source(plan)
        # Imported only now, so that a mistake is told without delay.
        if plan.sweep:
            from ..sweeps.sweep import start_sweep

            return start_sweep(plan, args.arguments, world)
        from ..launch.start import start_job

        return start_job(plan.jobs[0], args.arguments, world)

    find_users_modules()
    return in_world(lead)
