"""Make curves, intervals and tables from runs, sweeps or other tools' monitor files."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ...contracts import ConfigError

if TYPE_CHECKING:
    from ..report.summary import Report

_WIDTHS = (2.5, 20)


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
        help="where index.html, the figures, tables and summary.json go (default: %(default)s)",
    )
    parser.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="KEY",
        help="also draw this logged value, such as eval/success_rate, against steps and against "
        "time; repeatable",
    )
    parser.add_argument(
        "--normalise",
        "--normalize",
        type=Path,
        metavar="FILE",
        help="YAML with `ENV: [LOW, HIGH]`, the returns that count as 0 and 1 over several envs "
        "(default: the random baseline's or else the lowest, and the best seed's)",
    )
    parser.add_argument(
        "--width",
        type=float,
        metavar="INCHES",
        help="of the figures (default: 3.25, a column of a two-column paper)",
    )
    parser.add_argument(
        "--watch",
        action="store_true",
        help="follow running jobs until Ctrl-C, on a page that reloads itself",
    )


def run(args: argparse.Namespace) -> int:
    if args.width is not None and not _WIDTHS[0] <= args.width <= _WIDTHS[1]:
        raise ConfigError("give a width in inches, from {} to {}.".format(*_WIDTHS), "--width")
    from ..messages import say
    from ..report.normalising import read_scales
    from ..report.output import as_text, write_report
    from ..report.runs import find_runs
    from ..report.style import COLUMN_WIDTH
    from ..report.summary import summarise
    from ..report.watch import watch

    metrics, width = list(dict.fromkeys(args.metric)), args.width or COLUMN_WIDTH
    scales = read_scales(args.normalise) if args.normalise else None

    def read() -> "Report":
        return summarise(*find_runs(args.paths, metrics), metrics, scales, args.watch)

    if args.watch:
        watch(args.paths, read, args.out, width)
    report = read()
    page = write_report(report, args.out, width)
    say(f"{as_text(report)}\nWrote {page}")
    return 0
