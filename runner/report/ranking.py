"""Scores an env's settings by one kind of return, and compares them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from ..training.progress import ACTIVITIES
from .grouping import Seeds, setting_of
from .history import VALUE_DIGEST
from .runs import StoredRun
from .statistics import Estimate, Floats, interquartile_mean, probability_of_improvement

MOST_SHOWN = 8  # Settings in a figure or a comparison. More cannot be told apart.
MOST_BASELINES = 4  # Beside those.

Metric = Literal["evaluation", "training"]


@dataclass(frozen=True)
class Setting:
    label: str
    method: str
    differences: dict[str, Any]
    runs: list[StoredRun]
    seeds: list[StoredRun]  # One run for each seed: a repeat is no independent sample.
    scored: list[StoredRun]
    scores: Floats
    iqm: Estimate | None

    @property
    def is_baseline(self) -> bool:
        return self.runs[0].is_baseline

    @property
    def is_random(self) -> bool:
        return self.runs[0].config.get("algo.name") == "random"

    @property
    def is_decided(self) -> bool:
        """Whether it can be compared: it has a final score, or every seed failed."""
        return (bool(self.iqm) or _failure_rate(self) == 1) and not self.is_provisional

    @property
    def failures(self) -> int:
        return sum(run.has_failed for run in self.seeds)

    @property
    def is_provisional(self) -> bool:
        return not all(run.has_ended for run in self.scored)

    @property
    def standings(self) -> Floats:
        """The scores, with each failed seed below every other."""
        kept = [not run.has_failed for run in self.scored]
        return np.append(self.scores[kept], np.full(self.failures, -np.inf))

    @property
    def time_shares(self) -> dict[str, float]:
        timed = [run.time_shares for run in self.runs if run.time_shares and run.steps]
        return {part: sum(t[part] for t in timed) / len(timed) for part in ACTIVITIES if timed}

    @property
    def steps_per_second(self) -> float | None:
        speeds = [run.steps / run.seconds for run in self.runs if run.seconds and run.steps]
        return float(np.median(speeds)) if speeds else None


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    probability: Estimate


@dataclass(frozen=True)
class Ranking:
    metric: Metric
    settings: list[Setting]  # The best first.
    comparisons: list[Comparison]


class _Entrant(Protocol):
    @property
    def is_baseline(self) -> bool: ...


Entrant = TypeVar("Entrant", bound=_Entrant)


def best_few(ranked: Sequence[Entrant]) -> list[Entrant]:
    """As many as a figure can show. Baselines do not take the learners' places."""
    learners = [place for place, each in enumerate(ranked) if not each.is_baseline]
    baselines = [place for place, each in enumerate(ranked) if each.is_baseline]
    return [ranked[place] for place in sorted(learners[:MOST_SHOWN] + baselines[:MOST_BASELINES])]


def rank(groups: Sequence[Seeds], keys: list[str], metric: Metric, failure_score: float) -> Ranking:
    """`keys` are those that differ."""
    settings = [_score(group, keys, metric, failure_score) for group in groups]
    settings.sort(
        key=lambda s: (not s.iqm, s.is_provisional, -s.iqm.value if s.iqm else 0, _failure_rate(s))
    )
    compared = [setting for setting in best_few(settings) if setting.is_decided]
    comparisons = [
        Comparison(a.label, b.label, probability_of_improvement(a.standings, b.standings))
        for a, b in combinations(compared, 2)
    ]
    return Ranking(metric, settings, comparisons)


def final_return(run: StoredRun, metric: Metric) -> float | None:
    curve = run.evaluation_by_steps if metric == "evaluation" else run.return_by_steps
    if not len(curve):
        return None
    is_stale = metric == "evaluation" and run.is_complete and curve.x[-1] < 0.9 * run.steps
    return None if is_stale else float(curve.y[-1])


def lowest_return(runs: Sequence[StoredRun]) -> float:
    """The lowest that any of the runs logged at any time, or NaN if they logged none."""
    curves = [curve for run in runs for curve in (run.return_by_steps, run.evaluation_by_steps)]
    return min((float(curve.y.min()) for curve in curves if len(curve)), default=np.nan)


def _score(group: Seeds, keys: list[str], metric: Metric, failure_score: float) -> Setting:
    runs = group.runs
    furthest_last = sorted(runs, key=lambda run: (run.is_complete, run.steps))
    run_by_seed = {(_seed(run), run.parent): run for run in furthest_last}
    seeds = [run for run in runs if run_by_seed[_seed(run), run.parent] is run]
    finals = {
        run: score
        for run in seeds
        if not run.has_failed and (score := final_return(run, metric)) is not None
    }
    finals = {run: score for run, score in finals.items() if run.is_complete} or finals
    if finals:
        finals |= {run: failure_score for run in seeds if run.has_failed}
    scored = [run for run in seeds if run in finals]
    scores = np.array([finals[run] for run in scored])
    config = setting_of(runs[0])
    return Setting(
        group.label,
        group.method,
        differences={key: config[key] for key in keys if key in config},
        runs=runs,
        seeds=seeds,
        scored=scored,
        scores=scores,
        iqm=interquartile_mean(scores) if finals else None,
    )


def _failure_rate(setting: Setting) -> float:
    return setting.failures / len(setting.seeds)


def _seed(run: StoredRun) -> object:
    """Where the seed is unknown, the run is taken to have its own."""
    seed = run.config.get("seed")
    return seed if isinstance(seed, int) else run.config.get(f"seed{VALUE_DIGEST}", run.path)
