"""Validate config files, without importing any code that they name."""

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
    add_config_dir(parser)


def run(args: argparse.Namespace) -> int:
    from ..review.check import check
    from ..text import counted, printable

    findings = check(args.paths, args.config_dir)
    for line in findings.unchecked:
        print(f"Unchecked: {printable(line)}")
    for line in findings.warnings:
        print(f"Warning: {printable(line)}")
    for line in findings.errors:
        print(f"Error: {printable(line)}", file=sys.stderr)
    if findings.errors:
        return 2
    print(f"Valid: {counted(findings.jobs, 'job')}.")
    return 0
