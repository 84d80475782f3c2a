"""Show what `train` would run, and where each value comes from. Starts nothing."""

import argparse

from ..messages import say
from . import add_job_options, composer_for, print_config_if_asked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    from ..planning.jobs import make_plan
    from ..review.plan import describe_plan

    if not print_config_if_asked(args):
        composer = composer_for(args)
        say(
            describe_plan(
                composer, make_plan(composer, args.overrides, args.multirun), args.overrides
            )
        )
    return 0
