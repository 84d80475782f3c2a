"""The figures of one env."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...contracts import ConfigError
from .curves import Curve, pool
from .env_summary import EnvSummary, data_returns
from .lettering import wrapped
from .maze import chooses_maze_goals, maze_figure, view_of
from .metrics_file import EVALUATION_RETURN, HELD_OUT, TRAINING_RETURN, training_twin
from .plots import (
    DASHES,
    Pen,
    Row,
    add_legend,
    curve_axes,
    interval_figure,
    plot_band,
    plot_level,
    shorten_ticks,
)
from .ranking import Setting, best_few
from .runs import Axis, StoredRun
from .statistics import interquartile_mean
from .style import file_stems

log = logging.getLogger(__name__)

Drawn = tuple[str, str, Figure]  # The end of its file's name, its description and itself.

_RETURNS = {TRAINING_RETURN: "Training return", EVALUATION_RETURN: "Evaluation return"}
_DATA_COLOUR = "#8c564b"
_MAZE_WIDTH = 5.5  # Its three panels do not fit a column.


@dataclass(frozen=True)
class EnvFigures:
    env: EnvSummary
    pens: Mapping[str, Pen]  # By method.
    width: float

    def __iter__(self) -> Iterator[Drawn]:
        yield from self._curves("steps", TRAINING_RETURN, "steps")
        yield from self._curves("time", TRAINING_RETURN, "time")
        # A lone final evaluation is shown as the score.
        if any(len(run.evaluation_by_steps) > 1 for each in self._shown for run in each.seeds):
            yield from self._curves("evaluation", EVALUATION_RETURN, "steps")
        yield from self._scores()
        yield from self._fine_tuning("fine-tuning", TRAINING_RETURN)
        yield from self._fine_tuning("fine-tuning-evaluation", EVALUATION_RETURN)
        for key, stem in zip(self.env.metrics, file_stems(self.env.metrics), strict=True):
            yield from self._curves(f"{stem}-steps", key, "steps")
            yield from self._curves(f"{stem}-time", key, "time")
        yield from self._mazes()

    @property
    def _shown(self) -> list[Setting]:
        return best_few(self.env.settings)

    def _curves(self, suffix: str, key: str, axis: Axis) -> Iterator[Drawn]:
        curves = {s.method: self._seeds(s, key, axis) for s in self._shown if not s.is_baseline}
        learners = [setting for setting in self._shown if curves.get(setting.method)]
        if not learners:
            return
        x_label = "Training time (s)" if axis == "time" else _unit([s.runs[0] for s in learners])
        y_label = _RETURNS.get(key, key)
        description = f"{y_label} against {x_label.lower()}"
        figure, axes = curve_axes(self.env.label, self.width, x_label, y_label)
        lines = {}
        for setting in learners:
            pen, seeds = self.pens[setting.method], curves[setting.method]
            lines[f"{setting.label} (n={len(seeds)})"] = plot_band(axes, pool(seeds), pen)
            if key.startswith(HELD_OUT) and (
                twins := self._seeds(setting, training_twin(key), axis)
            ):
                band = pool(twins)
                (line,) = axes.plot(band.x, band.centre, "--", color=pen.colour, linewidth=0.8)
                lines[f"{setting.label}, training data"] = line
        add_legend(figure, lines | self._baselines(axes, key))
        axes.set_xlim(0, None)
        shorten_ticks(axes)
        yield suffix, description, figure

    def _seeds(self, setting: Setting, key: str, axis: Axis) -> list[Curve]:
        """A failed seed's return stays in the count, or the curve would rise when it drops out."""
        curves = [run.curve(key, axis) for run in setting.seeds]
        if key in _RETURNS and any(curves):
            curves = [
                curve.dropping_to(self.env.failure_score, curves) if run.has_failed else curve
                for run, curve in zip(setting.seeds, curves, strict=True)
            ]
        return [curve for curve in curves if curve]

    def _baselines(self, axes: Axes, key: str) -> dict[str, Line2D]:
        lines = {}
        for setting in self._shown:
            values = [run.curve(key).y[-1] for run in setting.seeds if run.curve(key)]
            if setting.is_baseline and values and key.startswith(("episode/", "eval/", "info/")):
                level = interquartile_mean(np.array(values)).value
                label = f"{setting.label} (n={len(values)})"
                lines[label] = plot_level(axes, level, self.pens[setting.method])
        if key in _RETURNS:
            means = data_returns(setting.runs[0] for setting in self._shown)
            for (name, mean), dashes in zip(means.items(), reversed(DASHES), strict=False):
                lines[f"Mean of {name}"] = plot_level(axes, mean, Pen(_DATA_COLOUR, dashes))
        return lines

    def _scores(self) -> Iterator[Drawn]:
        rows = [
            Row(_score_label(each), each.iqm, self.pens[each.method].colour, each.scores.tolist())
            for each in self._shown
            if each.iqm
        ]
        if rows:
            what = f"Final {self.env.ranking.metric} return"
            yield "scores", what, interval_figure(self.env.label, self.width, what, rows)

    def _fine_tuning(self, suffix: str, key: str) -> Iterator[Drawn]:
        """Each parent up to step 0, and its children from there."""
        parents: dict[str, dict[tuple[StoredRun, int], Curve]] = {}
        children = []
        for each in self.env.fine_tunings:
            if each.child.method not in self.pens or not self._seeds(each.child, key, "steps"):
                continue
            children.append(each.child)
            for run in each.child.seeds:
                if run.parent and (curve := run.parent.curve(key)):
                    steps = run.parent.steps if run.parent_steps is None else run.parent_steps
                    shifted = Curve(curve.x - steps, curve.y)
                    parents.setdefault(each.parent, {})[run.parent, steps] = shifted
        if not parents:
            return
        runs = [*(run for each in parents.values() for run, _ in each), children[0].runs[0]]
        x_label = f"{_unit(runs)} from the start of fine-tuning"
        figure, axes = curve_axes(self.env.label, self.width, x_label, _RETURNS[key])
        axes.axvline(0, color="black", linewidth=0.6)
        lines = {}
        for number, (label, curves) in enumerate(parents.items()):
            pen = Pen(str(0.2 + 0.6 * number / len(parents)))  # A shade of grey.
            band = pool(list(curves.values()))
            lines[f"Parent: {label} (n={len(curves)})"] = plot_band(axes, band, pen)
        for child in children:
            seeds, pen = self._seeds(child, key, "steps"), self.pens[child.method]
            lines[f"{child.label} (n={len(seeds)})"] = plot_band(axes, pool(seeds), pen)
        add_legend(figure, lines | self._baselines(axes, key))
        shorten_ticks(axes)
        yield suffix, f"{_RETURNS[key]} of parent and child", figure

    def _mazes(self) -> Iterator[Drawn]:
        firsts = [
            (setting, next(run for run in setting.scored if not run.has_failed))
            for setting in self._shown
            if setting.iqm
        ]
        shown = [(setting, run) for setting, run in firsts if chooses_maze_goals(run)]
        for number, (setting, run) in enumerate(shown, 1):
            title = wrapped(f"{setting.label}, seed {run.config['seed']}", 70)
            try:
                figure = maze_figure(view_of(run), title, max(self.width, _MAZE_WIDTH))
            except (ConfigError, OSError) as error:  # A folder may be kept without its checkpoints.
                log.warning("No maze is drawn for %s: %s", run.path, error)
                continue
            description = "Success, disagreement and chosen goals. The dot is the start."
            yield f"maze-{number}", description, figure


def _unit(runs: Sequence[StoredRun]) -> str:
    kinds = {run.is_offline for run in runs}
    return "Steps or updates" if len(kinds) > 1 else "Updates" if True in kinds else "Env steps"


def _score_label(setting: Setting) -> str:
    remarks = [f"n={len(setting.scores)}"]
    remarks += [f"{setting.failures} failed"] * bool(setting.failures)
    remarks += ["provisional"] * setting.is_provisional
    return f"{setting.label} ({', '.join(remarks)})"
