"""What a report says: each setting's scores, how settings compare, and what to be wary of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from ..progress import ACTIVITIES
from .curves import Curve
from .grouping import PLACEMENT, by_env, by_setting, differing_keys, is_below, setting_of, shown
from .runs import StoredRun
from .statistics import MIN_SEEDS, Estimate, Floats, interquartile_mean, probability_of_improvement

MOST_SHOWN = 8  # Settings in a figure or a comparison. More cannot be told apart.
_EVALUATION_ENV = ("eval.kwargs", "eval.max_steps")

Metric = Literal["evaluation", "training"]


@dataclass(frozen=True)
class Setting:
    label: str
    differences: dict[str, Any]
    runs: list[StoredRun]
    seeds: list[StoredRun]  # One run for each seed: a repeat is no independent sample.
    scored: list[StoredRun]
    scores: Floats
    iqm: Estimate | None

    @property
    def is_provisional(self) -> bool:
        return not all(run.is_complete for run in self.scored)

    @property
    def time_shares(self) -> dict[str, float]:
        timed = [run.time_shares for run in self.runs if run.time_shares]
        return {part: sum(t[part] for t in timed) / len(timed) for part in ACTIVITIES if timed}

    @property
    def steps_per_second(self) -> float | None:
        speeds = [run.steps / run.seconds for run in self.runs if run.seconds]
        return float(np.median(speeds)) if speeds else None


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    probability: Estimate


@dataclass(frozen=True)
class EnvSummary:
    label: str
    metric: Metric
    settings: list[Setting]  # The best first.
    differing_keys: list[str]
    comparisons: list[Comparison]
    notes: list[str]


@dataclass(frozen=True)
class Report:
    envs: list[EnvSummary]
    notes: list[str]


def summarise(runs: Sequence[StoredRun], notes: list[str]) -> Report:
    return Report([_summarise_env(*env) for env in by_env(runs).items()], notes)


def final_return(run: StoredRun, metric: Metric) -> float | None:
    curve = run.evaluation_by_steps if metric == "evaluation" else run.return_by_steps
    return float(curve.y[-1]) if len(curve) else None


def _summarise_env(label: str, runs: list[StoredRun]) -> EnvSummary:
    notes = []
    evaluated = [run.config for run in runs if len(run.evaluation_by_steps)]
    if unlike := [key for key in differing_keys(evaluated) if is_below(key, _EVALUATION_ENV)]:
        notes.append(f"Evaluations are left out, since their envs differ in {', '.join(unlike)}.")
        runs = [replace(run, evaluation_by_steps=Curve.through([], [])) for run in runs]
    metric = _common_metric(runs)
    groups = by_setting(runs)
    keys = differing_keys(
        [setting_of(run) for run, *_ in groups.values() if run.status != "imported"]
    )
    settings = [_summarise_setting(*group, keys, metric) for group in groups.items()]
    settings.sort(key=lambda s: (s.is_provisional, -s.iqm.value) if s.iqm else (True, np.inf))
    compared = [s for s in settings[:MOST_SHOWN] if s.iqm and not s.is_provisional]
    comparisons = [
        Comparison(a.label, b.label, probability_of_improvement(a.scores, b.scores))
        for a, b in combinations(compared, 2)
    ]
    notes += _env_notes(settings)
    notes += [f"{s.label}: {note}" for s in settings for note in _setting_notes(s)]
    return EnvSummary(label, metric, settings, keys, comparisons, notes)


def _common_metric(runs: list[StoredRun]) -> Metric:
    """Evaluation, if every run that counts has one near its end. An old one is no final score."""
    counted = [run for run in runs if run.is_complete] or runs
    curves = [(run.evaluation_by_steps, run.steps) for run in counted]
    is_recent = all(len(curve) and curve.x[-1] >= 0.9 * steps for curve, steps in curves)
    return "evaluation" if is_recent else "training"


def _summarise_setting(
    label: str, runs: list[StoredRun], keys: list[str], metric: Metric
) -> Setting:
    furthest_last = sorted(runs, key=lambda run: (run.is_complete, run.steps))
    run_by_seed = {_seed(run): run for run in furthest_last}
    seeds = [run for run in runs if run_by_seed[_seed(run)] is run]
    finals = [(run, score) for run in seeds if (score := final_return(run, metric)) is not None]
    finals = [(run, score) for run, score in finals if run.is_complete] or finals
    scores = np.array([score for _, score in finals])
    config = runs[0].config
    return Setting(
        label,
        differences={key: config[key] for key in keys if key in config},
        runs=runs,
        seeds=seeds,
        scored=[run for run, _ in finals],
        scores=scores,
        iqm=interquartile_mean(scores) if finals else None,
    )


def _seed(run: StoredRun) -> object:
    """Where the seed is unknown, or a reference, the run is taken to have its own."""
    seed = run.config.get("seed")
    return seed if isinstance(seed, int) else run.path


def _env_notes(settings: list[Setting]) -> Iterator[str]:
    if few := [setting.label for setting in settings if 0 < len(setting.scores) < MIN_SEEDS]:
        which = "every setting" if len(few) == len(settings) > 1 else "; ".join(few)
        yield f"Too few seeds for an interval, which needs {MIN_SEEDS}: {which}."
    if len(settings) > MOST_SHOWN:
        yield f"Figures and comparisons show the best {MOST_SHOWN} of {len(settings)} settings."
    references = {
        key
        for run in (setting.runs[0] for setting in settings)
        for key, value in run.config.items()
        if "${" in shown(value) and (is_below(key, ["env"]) or key in setting_of(run))
    }
    if references:
        yield (
            f"The value of {', '.join(sorted(references))} is a reference and was not recorded. "
            "Runs are grouped as if it was the same for all."
        )


def _setting_notes(setting: Setting) -> Iterator[str]:
    runs = setting.runs
    if not setting.iqm:
        yield "no return was logged, so there is no score."
    elif setting.is_provisional:
        yield "no run has finished, so the score is provisional and is not compared."
    elif unscored := len(setting.seeds) - len(setting.scored):
        reasons = Counter(
            "without a return" if run.is_complete else run.status
            for run in setting.seeds
            if run not in setting.scored
        )
        why = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
        yield f"the score leaves out {unscored} of {len(setting.seeds)} seeds ({why})."
    steps = [run.steps for run in setting.scored]
    if steps and min(steps) < 0.9 * max(steps):
        yield f"the scored runs are of unequal length, from {min(steps):,} to {max(steps):,} steps."
    if len(setting.seeds) < len(runs):
        yield "some runs repeat a seed. Each seed counts once, by the run that got furthest."
    if placed := [
        k for k in differing_keys([run.config for run in runs]) if is_below(k, PLACEMENT)
    ]:
        yield f"times are pooled over runs that differ in {', '.join(placed)}."
    if runs[0].status == "imported" and len(runs) > 1:
        names = ", ".join(run.path.name for run in runs)
        yield f"the folders {names} are taken to be seeds of one setting."
