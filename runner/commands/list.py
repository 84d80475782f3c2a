"""List the algorithms, envs, launchers and experiments."""

import argparse

from . import add_config_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_dir(parser)


def run(args: argparse.Namespace) -> int:
    from ..config.folders import config_folders
    from ..review.listing import describe

    print(describe(config_folders(args.config_dir)))
    return 0
