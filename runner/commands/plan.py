"""Show what `train` would run, and where each value comes from. Starts nothing."""

import argparse

from ..messages import say
from ..options import add_job_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    from ..config.compose import Composer
    from ..config.folders import config_folders
    from ..config.jobs import make_plan
    from ..review.plan import describe_plan
    from ..users_modules import find_users_modules

    find_users_modules()
    composer = Composer(config_folders(args.config_dir), args.config)
    plan = make_plan(composer, args.overrides, args.multirun)
    say(describe_plan(composer, plan, args.overrides))
    return 0
