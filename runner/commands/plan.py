"""Show what `train` would run, and where each value comes from. Starts nothing."""

import argparse

from ..messages import say
from . import add_job_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    from ..config.compose import Composer
    from ..config.folders import config_folders
    from ..planning.jobs import make_plan
    from ..review.plan import describe_plan
    from ..storage.config_file import read_config_file
    from ..user_code.importing import find_users_modules

    find_users_modules()
    composer = Composer(config_folders(args.config_dir), args.config, read_config_file)
    plan = make_plan(composer, args.overrides, args.multirun)
    say(describe_plan(composer, plan, args.overrides))
    return 0
