"""Heat maps of a grid with two axes: a figure for each metric, with a panel for each setting."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ...contracts import Array
from ..report.lettering import wrapped
from ..report.style import COLUMN_WIDTH, file_stems, paper_style, save_figure
from ..text import shown
from .grid import Grid

_MOST_LABELS = 12  # Along one axis. Beyond that, the cells are too small for numbers.
_TITLE_WIDTH = 40


def draw_heat_maps(grid: Grid, metrics: Sequence[str], folder: Path) -> None:
    titles = [
        f"{runs[0]} and {len(runs) - 1} more: the mean" if runs[1:] else runs[0]
        for runs in grid.settings
    ]
    ticks = {key: [*map(shown, values)] for key, values in grid.axes.items()}
    columns = math.ceil(math.sqrt(len(titles)))
    rows = math.ceil(len(titles) / columns)
    with paper_style([*titles, *metrics, *ticks, *(x for own in ticks.values() for x in own)]):
        for metric, stem in zip(metrics, file_stems(metrics), strict=True):
            tables = [_means(grid, runs, metric) for runs in grid.settings]
            scale = Normalize()
            scale.autoscale(np.ma.masked_invalid(tables))
            figure = Figure(figsize=(COLUMN_WIDTH * columns, 0.8 * COLUMN_WIDTH * rows))
            for number, (title, values) in enumerate(zip(titles, tables, strict=True), 1):
                image = _draw(
                    figure.add_subplot(rows, columns, number), title, values, ticks, scale
                )
            figure.colorbar(image, ax=figure.axes, label=wrapped(metric, _TITLE_WIDTH))
            save_figure(figure, folder, f"heat_map_{stem}", metric)


def _means(grid: Grid, runs: Sequence[str], metric: str) -> Array:
    """Over the runs. Where one of them failed, there is none."""
    values = [each.get(metric, math.nan) for each in grid.results if each["run"] in runs]
    means: Array = np.reshape(values, (len(runs), *map(len, grid.axes.values()))).mean(0)
    return means


def _draw(
    axes: Axes, title: str, values: Array, ticks: dict[str, list[str]], scale: Normalize
) -> AxesImage:
    image = axes.imshow(values, "viridis", scale, aspect="auto", origin="lower")
    axes.grid(False)
    axes.set_title(wrapped(title, _TITLE_WIDTH))
    for axis, (key, labels) in zip((axes.yaxis, axes.xaxis), ticks.items(), strict=True):
        places = range(0, len(labels), math.ceil(len(labels) / _MOST_LABELS))
        axis.set_ticks(places, [wrapped(labels[at], 12) for at in places])
        axis.set_label_text(wrapped(key, _TITLE_WIDTH))
    if max(values.shape) <= _MOST_LABELS:
        size = min(8, 36 / values.shape[1])
        for (row, column), value in np.ndenumerate(values):
            text = (
                "–" if math.isnan(value) else f"{value:.0f}" if abs(value) > 100 else f"{value:.3g}"
            )
            colour = "white" if scale(value) < 0.5 else "black"
            axes.text(column, row, text, color=colour, size=size, ha="center", va="center")
    return image
