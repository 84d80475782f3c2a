"""Saves all of a report's figures."""

import multiprocessing
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .aggregate_figures import aggregate_figures
from .env_figures import Drawn, EnvFigures
from .plots import Pen, pens_for
from .ranking import MOST_SHOWN, best_few
from .style import SavedFigure, file_stems, paper_style, save_figure
from .summary import Report

_ALL_ENVS = "all envs"

Figures = dict[str | None, list[SavedFigure]]  # By the env's label. None is for all envs.


def save_figures(report: Report, folder: Path, width: float) -> Figures:
    envs = report.envs
    overall_stem, *stems = file_stems([_ALL_ENVS, *(env.label for env in envs)])
    shown = [{s.method: s.is_baseline for s in best_few(env.settings)} for env in envs]
    methods = best_few(report.aggregate.methods) if report.aggregate else []
    *pens, overall_pens = _pens([*shown, {each.label: each.is_baseline for each in methods}])
    jobs = (list(map(EnvFigures, envs, pens, [width] * len(envs))), [folder] * len(envs), stems)
    # An env takes matplotlib about as long as a process takes to start, so few envs get none.
    processes = min(os.cpu_count() or 1, len(envs) // 3)
    if processes < 2:
        saved = list(map(_save_env, *jobs))
    else:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as executor:
            saved = list(executor.map(_save_env, *jobs))
    drawn = aggregate_figures(report.aggregate, overall_pens, width) if report.aggregate else ()
    figures: Figures = {None: _save(drawn, overall_pens, folder, overall_stem)}
    figures.update(zip((env.label for env in envs), saved, strict=True))
    return figures


def _pens(shown: Sequence[dict[str, bool]]) -> list[dict[str, Pen]]:
    """For each section's methods, which say whether they are baselines.

    A method keeps its colour throughout, as long as there are colours for all.
    """

    def pens(methods: dict[str, bool]) -> dict[str, Pen]:
        baselines = {name for name, is_baseline in methods.items() if is_baseline}
        return pens_for(methods.keys() - baselines, baselines)

    everyone = {name: is_baseline for each in shown for name, is_baseline in each.items()}
    if list(everyone.values()).count(False) > MOST_SHOWN:
        return list(map(pens, shown))
    return [{name: pen for name, pen in pens(everyone).items() if name in each} for each in shown]


def _save_env(figures: EnvFigures, folder: Path, stem: str) -> list[SavedFigure]:
    env = figures.env
    texts = [env.label, *env.metrics, *figures.pens, *(each.parent for each in env.fine_tunings)]
    return _save(figures, texts, folder, stem)


def _save(
    drawn: Iterable[Drawn], texts: Iterable[str], folder: Path, stem: str
) -> list[SavedFigure]:
    """`drawn` draws as it is iterated, and so in the style."""
    with paper_style(texts):
        return [
            save_figure(figure, folder, f"{stem}-{suffix}", description)
            for suffix, description, figure in drawn
        ]
