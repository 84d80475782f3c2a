"""The two kinds of figure in a report: curves with their bands, and estimates with intervals."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from .curves import Band
from .lettering import columns, wrapped
from .statistics import Estimate
from .style import COLOURS

FEW_SEEDS = 5  # Up to so many are shown one by one.
_LETTERS_PER_INCH = 15
DASHES = ("--", "-.", (0, (1, 1)), (0, (6, 1, 1, 1, 1, 1)))


@dataclass(frozen=True)
class Pen:
    colour: str
    dashes: str | tuple[int, tuple[int, ...]] = "-"


@dataclass(frozen=True)
class Row:
    label: str
    estimate: Estimate
    colour: str
    seeds: Sequence[float] = ()


def pens_for(learners: Iterable[str], baselines: Iterable[str]) -> dict[str, Pen]:
    """By name rather than by rank, so that one method looks the same in every figure."""
    coloured = dict(zip(sorted(learners), cycle(map(Pen, COLOURS))))
    return coloured | dict(zip(sorted(baselines), cycle(Pen("#555555", each) for each in DASHES)))


def new_figure(title: str, width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    text = wrapped(title, int((_LETTERS_PER_INCH - 2) * width))
    figure.suptitle(text, fontsize="medium")
    figure.set_figheight(height + 0.13 * text.count("\n"))
    return figure, figure.add_subplot()


def curve_axes(title: str, width: float, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, axes = new_figure(title, width, 0.9 + 0.38 * width)
    axes.set(xlabel=x_label, ylabel=wrapped(y_label, 26))
    axes.locator_params(nbins=6)
    return figure, axes


def add_legend(figure: Figure, lines: Mapping[str, Line2D]) -> None:
    """Below the axes, where it hides no curve. The figure grows to hold it."""
    letters = int(_LETTERS_PER_INCH * figure.get_figwidth())
    labels = [wrapped(label, letters - 6) for label in lines]
    abreast = min(max((letters + 6) // (max(map(columns, labels)) + 6), 1), 4)
    height = np.ceil(sum(label.count("\n") + 1 for label in labels) / abreast)
    figure.set_figheight(figure.get_figheight() + 0.15 * height)
    figure.legend(list(lines.values()), labels, loc="outside lower center", ncols=abreast)


def shorten_ticks(axes: Axes) -> None:
    if max(map(abs, axes.get_xlim())) >= 10_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def plot_band(axes: Axes, band: Band, pen: Pen) -> Line2D:
    colour, is_point = pen.colour, band.has_every_seed.sum() == 1
    axes.fill_between(band.x, band.low, band.high, color=colour, alpha=0.14, linewidth=0)
    if 1 < len(band.seeds) <= FEW_SEEDS:
        marker = "." if len(band.x) == 1 else ""
        axes.plot(band.x, band.seeds.T, color=colour, linewidth=0.4, alpha=0.6, marker=marker)
    if not band.has_every_seed.all():
        axes.plot(band.x, band.centre, color=colour, linewidth=0.9, linestyle=":")
    solid = np.where(band.has_every_seed, band.centre, np.nan)
    (line,) = axes.plot(band.x, solid, color=colour, linewidth=1.3, linestyle=pen.dashes)
    line.set(marker="o" if is_point else "", markersize=3.5)
    return line


def plot_level(axes: Axes, level: float, pen: Pen) -> Line2D:
    return axes.axhline(level, color=pen.colour, linewidth=1, linestyle=pen.dashes)


def interval_figure(title: str, width: float, x_label: str, rows: Sequence[Row]) -> Figure:
    labels = [wrapped(row.label, int(0.45 * _LETTERS_PER_INCH * width)) for row in rows]
    row_height = 0.11 + 0.12 * max(label.count("\n") + 1 for label in labels)
    figure, axes = new_figure(title, width, 0.75 + row_height * len(rows))
    for place, row in enumerate(rows):
        if row.estimate.interval:
            low, high = row.estimate.interval
            axes.barh(place, high - low, 0.5, low, color=row.colour, alpha=0.3, linewidth=0)
        axes.plot(row.seeds, [place] * len(row.seeds), ".", color=row.colour, markersize=4)
        axes.vlines(row.estimate.value, place - 0.32, place + 0.32, color="black", linewidth=1.2)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlabel=x_label, ylim=(len(rows) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=4)
    axes.grid(False, axis="y")
    return figure


def seed_count(counts: Iterable[int]) -> str:
    """Such as `n=3`, or `n=3–5`."""
    fewest, *others = sorted(set(counts))
    return f"n={fewest}" + (f"–{others[-1]}" if others else "")
