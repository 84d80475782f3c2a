"""List the runs under a folder: their status, the keys that differ, their steps and scores."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a run folder, or a folder with runs below it (default: outputs)",
    )
    parser.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="CONDITION",
        help="keep the runs with, say, status=finished, algo=ppo,sac or 'score>100'; repeatable",
    )
    parser.add_argument(
        "--sort",
        action="append",
        default=[],
        metavar="KEY",
        help="by a column, a config key or a metric, rising; by score, the best first; repeatable",
    )
    parser.add_argument("--reverse", action="store_true", help="turn the order round")
    parser.add_argument(
        "--show",
        action="append",
        default=[],
        metavar="KEY",
        help="add a column for a config key, or for a metric's last value; repeatable",
    )
    parser.add_argument("--all-keys", action="store_true", help="show every key that differs")
    parser.add_argument("--json", action="store_true", help="print a JSON list, with every key")


def run(args: argparse.Namespace) -> int:
    from ..messages import say
    from ..report.listing import list_runs
    from ..text import printable

    paths = args.paths or [Path("outputs")]
    listing = list_runs(paths, args.filter, args.sort, args.reverse, args.show)
    say(listing.as_json() if args.json else listing.as_text(args.all_keys))
    for note in listing.notes:
        say(f"Note: {printable(note)}", file=sys.stderr)
    return 0
