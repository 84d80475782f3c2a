"""Show the effective difference between two runs, config files or git revisions."""

import argparse

from ..messages import say
from . import add_config_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "before", metavar="A", help="a run or sweep folder, a file, a conf folder or a git revision"
    )
    parser.add_argument("after", metavar="B", help="the same, after the change")
    parser.add_argument("--markdown", action="store_true", help="write a pull-request comment")
    add_config_dir(parser)


def run(args: argparse.Namespace) -> int:
    from ..review.changes import compare
    from ..review.diff import describe_difference
    from ..review.operands import read_operand

    before, after = (read_operand(name, args.config_dir) for name in (args.before, args.after))
    say(describe_difference(compare(before, after), args.markdown))
    return 0
