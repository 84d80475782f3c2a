"""Make curves, intervals and tables from runs, sweeps or other tools' monitor files."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a run folder, a monitor file, or a folder with any of these below it",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("outputs/report"),
        metavar="DIR",
        help="where index.html, the figures and summary.json go (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    from ..report.output import as_text, write_report
    from ..report.runs import find_runs
    from ..report.summary import summarise

    report = summarise(*find_runs(args.paths))
    page = write_report(report, args.out)
    print(as_text(report), f"Wrote {page}", sep="\n")
    return 0
