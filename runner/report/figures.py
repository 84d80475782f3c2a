"""Draw an env's curves and scores, each as a PNG and a PDF at the text width of a paper."""

import logging
import multiprocessing
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from ...contracts import ConfigError
from .curves import Band, Curve, pool
from .lettering import columns, font_families, wrapped
from .maze import chooses_maze_goals, maze_figure, view_of
from .ranking import MOST_SHOWN, Metric, Setting
from .summary import EnvSummary

log = logging.getLogger(__name__)

# Okabe and Ito's palette, which colour-blind readers can tell apart, with grey for its yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
WIDTH = 5.5  # Inches.

_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e8e8e8",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "savefig.dpi": 200,
    "text.parse_math": False,  # A $ in a user's value is a dollar sign.
}
_CURVES = (  # File suffix, attribute of a run, x axis, y axis.
    ("steps", "return_by_steps", "Env steps", "Training return"),
    ("time", "return_by_time", "Training time (s)", "Training return"),
    ("evaluation", "evaluation_by_steps", "Env steps", "Evaluation return"),
)


@dataclass(frozen=True)
class SavedFigure:
    png: Path
    pdf: Path
    description: str


def save_figures(envs: Sequence[EnvSummary], folder: Path) -> dict[str, list[SavedFigure]]:
    """Save every env's figures, and list them by its label."""
    jobs = (envs, [folder] * len(envs), _file_stems(envs))
    # An env takes matplotlib about as long as a process takes to start, so few envs get none.
    processes = min(os.cpu_count() or 1, len(envs) // 3)
    if processes < 2:
        saved = list(map(_save_env_figures, *jobs))
    else:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as executor:
            saved = list(executor.map(_save_env_figures, *jobs))
    return {env.label: figures for env, figures in zip(envs, saved, strict=True)}


def _file_stems(envs: Sequence[EnvSummary]) -> list[str]:
    stems: list[str] = []
    for env in envs:
        stem = "-".join(re.findall(r"[a-z0-9]+", env.label.lower()))[:60] or "env"
        stems.append(f"{stem}_{len(stems) + 1}" if stem in stems else stem)
    return stems


def _save_env_figures(env: EnvSummary, folder: Path, stem: str) -> list[SavedFigure]:
    saved = []
    fonts = font_families([env.label, *(setting.label for setting in env.settings)])
    with matplotlib.style.context(["default", _STYLE, {"font.family": fonts}]):
        for suffix, description, figure in _draw(env):
            png, pdf = (folder / f"{stem}-{suffix}.{extension}" for extension in ("png", "pdf"))
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine(None)  # Or each file would work out the layout again.
            figure.savefig(png)
            figure.savefig(pdf, metadata={"CreationDate": None})
            saved.append(SavedFigure(png, pdf, description))
    return saved


def _draw(env: EnvSummary) -> Iterator[tuple[str, str, Figure]]:
    settings = env.settings[:MOST_SHOWN]
    # By name rather than by rank, so that envs with the same settings give them the same colours.
    colours = dict(zip(sorted(setting.label for setting in settings), COLOURS, strict=False))
    for suffix, attribute, x_label, y_label in _CURVES:
        curves = {s.label: _curves(s, attribute, env.failure_score) for s in settings}
        bands = {label: pool(seeds) for label, seeds in curves.items() if seeds}
        longest = max(len(getattr(run, attribute)) for s in settings for run in s.seeds)
        if longest > (suffix == "evaluation"):  # A lone final evaluation is shown as the score.
            figure = _curve_figure(env.label, bands, colours, x_label, y_label)
            yield suffix, f"{y_label} against {x_label.lower()}", figure
    if scored := [setting for setting in settings if setting.iqm]:
        metric = env.ranking.metric
        yield "scores", f"Final {metric} return", _score_figure(env.label, metric, scored, colours)
    firsts = [(each, next(run for run in each.scored if not run.has_failed)) for each in scored]
    shown = [(setting, run) for setting, run in firsts if chooses_maze_goals(run)]
    for number, (setting, run) in enumerate(shown, 1):
        title = wrapped(f"{setting.label}, seed {run.config['seed']}", 70)
        try:
            figure = maze_figure(view_of(run), title, WIDTH)
        except (ConfigError, OSError) as error:  # A folder may be kept without its checkpoints.
            log.warning("No maze is drawn for %s: %s", run.path, error)
            continue
        yield (
            f"maze-{number}",
            "Success, disagreement and chosen goals. The dot is the start.",
            figure,
        )


def _curves(setting: Setting, attribute: str, failure_score: float) -> list[Curve]:
    """A failed seed stays in the count, or the curve would rise when it drops out."""
    curves: list[Curve] = [getattr(run, attribute) for run in setting.seeds]
    if not any(map(len, curves)):
        return []
    counted = (
        curve.dropping_to(failure_score, curves) if run.has_failed else curve
        for run, curve in zip(setting.seeds, curves, strict=True)
    )
    return list(filter(len, counted))


def _curve_figure(
    title: str, bands: dict[str, Band], colours: dict[str, str], x_label: str, y_label: str
) -> Figure:
    labels = [wrapped(label, 70) for label in bands]
    abreast = min(max(80 // (max(map(columns, labels)) + 8), 1), 4)
    legend_lines = np.ceil(sum(label.count("\n") + 1 for label in labels) / abreast)
    figure, axes = _figure(title, height=3 + 0.17 * legend_lines)
    lines = [_plot_band(axes, band, colours[label]) for label, band in bands.items()]
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, None))
    if axes.get_xlim()[1] >= 10_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(lines, labels, loc="outside lower center", ncols=abreast)
    return figure


def _plot_band(axes: Axes, band: Band, colour: str) -> Line2D:
    axes.fill_between(band.x, band.low, band.high, color=colour, alpha=0.18, linewidth=0)
    axes.plot(band.x, band.centre, color=colour, linewidth=1, linestyle=":")
    solid = np.where(band.has_every_seed, band.centre, np.nan)
    marker = "o" if band.has_every_seed.sum() == 1 else ""
    return axes.plot(band.x, solid, color=colour, linewidth=1.5, marker=marker, markersize=4)[0]


def _score_figure(
    title: str, metric: Metric, settings: list[Setting], colours: dict[str, str]
) -> Figure:
    labels = [wrapped(_score_label(setting), 32) for setting in settings]
    row_height = 0.2 + 0.15 * max(label.count("\n") + 1 for label in labels)
    figure, axes = _figure(title, height=1 + row_height * len(settings))
    for row, setting in enumerate(settings):
        assert setting.iqm
        colour = colours[setting.label]
        if setting.iqm.interval:
            low, high = setting.iqm.interval
            axes.barh(row, high - low, left=low, height=0.5, color=colour, alpha=0.25, linewidth=0)
        axes.plot(setting.scores, np.full(len(setting.scores), row), ".", color=colour, alpha=0.7)
        axes.vlines(setting.iqm.value, row - 0.32, row + 0.32, color="black", linewidth=1.5)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(settings)), labels)
    axes.set(xlabel=f"Final {metric} return", ylim=(len(settings) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=6)
    axes.grid(False, axis="y")
    return figure


def _score_label(setting: Setting) -> str:
    failures = f" ({setting.failures} failed)" * bool(setting.failures)
    return setting.label + " (provisional)" * setting.is_provisional + failures


def _figure(title: str, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    axes = figure.add_subplot()
    axes.set_title(wrapped(title, 50), y=1)  # A given place spares matplotlib a slow search.
    return figure, axes
