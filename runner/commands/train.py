"""Train one run, or a sweep of them."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from . import add_job_options, composer_for, print_config_if_asked

if TYPE_CHECKING:
    from ..launch.launcher import Result
    from ..planning.jobs import Plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    return 0 if print_config_if_asked(args) else train(args).exit_status


def train(args: argparse.Namespace) -> Result:
    from ..launch.world import World, in_world
    from ..planning.jobs import make_plan, refuse_overwriting_the_source
    from ..redaction import KNOWN_SECRETS, variables_in

    def lead(world: World) -> Result:
        composer = composer_for(args, opens_envs=True)
        plan = make_plan(composer, args.overrides, args.multirun, world.size if world else None)
        KNOWN_SECRETS.names |= variables_in(*(job.document for job in plan.jobs))
        refuse_overwriting_the_source(plan)
        # Imported only now, so that a mistake is told without delay.
        if plan.sweep:
            from ..sweeps.sweep import start_sweep

            _check_sendable(plan)
            return start_sweep(plan, args.arguments, world)
        from ..launch.start import start_job

        return start_job(plan.jobs[0], args.arguments, world)

    return in_world(lead)


def _check_sendable(plan: Plan) -> None:
    from ..planning.hydra_keys import submitit_launcher
    from ..user_code.factories import check_sendable

    submitit = submitit_launcher(plan.jobs[0].composition.hydra) or {}
    for job in plan.jobs:
        check_sendable(job.config, in_sweep=True, on_cluster=submitit.get("cluster") == "slurm")
