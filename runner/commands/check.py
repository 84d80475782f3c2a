"""Validate config files, by default without importing any code that they name."""

import argparse
import sys
from pathlib import Path

from . import add_config_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a config file or a conf folder; by default all that the conf folders can compose",
    )
    parser.add_argument(
        "--envs",
        action="store_true",
        help="also build each env and take a step: this runs its code",
    )
    add_config_dir(parser)


def run(args: argparse.Namespace) -> int:
    from ..playback.streams import stdout_to_stderr
    from ..review.check import check
    from ..text import counted, printable

    with stdout_to_stderr():
        findings = check(args.paths, args.config_dir, args.envs)
    for line in findings.unchecked:
        print(f"Unchecked: {printable(line)}")
    for line in findings.warnings:
        print(f"Warning: {printable(line)}")
    for line in findings.errors:
        print(f"Error: {printable(line)}", file=sys.stderr)
    if findings.errors:
        return 2
    built = sum(map(bool, (findings.envs or {}).values()))
    envs = f", {counted(built, 'env')} built" if args.envs else ""
    print(f"Valid: {counted(findings.jobs, 'job')}{envs}.")
    return 0
