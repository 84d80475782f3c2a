"""What a report says: each env's rankings, and what to be wary of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..config.trees import is_below
from .grouping import (
    PLACEMENT,
    by_env,
    by_setting,
    differing_keys,
    is_compared,
    setting_of,
)
from .history import VALUE_DIGEST, shown
from .ranking import MOST_SHOWN, Metric, Ranking, Setting, final_return, lowest_return, rank
from .runs import StoredRun
from .statistics import MIN_SEEDS


@dataclass(frozen=True)
class EnvSummary:
    label: str
    ranking: Ranking
    # All settings again, where some runs could not be scored by evaluation.
    by_training: Ranking | None
    failure_score: float
    differing_keys: list[str]
    notes: list[str]

    @property
    def settings(self) -> list[Setting]:
        return self.ranking.settings

    @property
    def rankings(self) -> list[Ranking]:
        return [self.ranking, *filter(None, [self.by_training])]


@dataclass(frozen=True)
class Report:
    envs: list[EnvSummary]
    notes: list[str]


def summarise(runs: Sequence[StoredRun], notes: list[str]) -> Report:
    return Report([_summarise_env(*env) for env in by_env(runs).items()], notes)


def _summarise_env(label: str, runs: list[StoredRun]) -> EnvSummary:
    groups = by_setting(runs)
    keys = differing_keys(
        [setting_of(run) for run, *_ in groups.values() if run.status != "imported"]
    )
    failure_score = lowest_return(runs)
    ranking = rank(groups, keys, _best_metric(runs), failure_score)
    by_training = None
    if ranking.metric == "evaluation" and any(map(_lacks_evaluations, ranking.settings)):
        by_training = rank(groups, keys, "training", failure_score)
    notes = list(_env_notes(ranking.settings, runs))
    if by_training or ranking.metric == "training":
        windows = {run.config.get("log.window") for run in runs} - {None}
        if len(windows) > 1:
            notes.append("Training returns are means over unlike windows: log.window differs.")
    for setting in ranking.settings:
        own = (*_score_notes(setting, ranking.metric, failure_score), *_pooling_notes(setting))
        notes += [f"{setting.label}: {note}" for note in own]
    return EnvSummary(label, ranking, by_training, failure_score, keys, notes)


def _best_metric(runs: list[StoredRun]) -> Metric:
    counted = [run for run in runs if run.is_complete] or [r for r in runs if not r.has_failed]
    is_evaluated = any(final_return(run, "evaluation") is not None for run in counted)
    return "evaluation" if is_evaluated else "training"


def _lacks_evaluations(setting: Setting) -> bool:
    return any(
        (run.is_complete or not (setting.iqm or run.has_failed)) and len(run.return_by_steps)
        for run in setting.seeds
        if run not in setting.scored
    )


def _env_notes(settings: list[Setting], runs: list[StoredRun]) -> Iterator[str]:
    if few := [setting.label for setting in settings if 0 < len(setting.scores) < MIN_SEEDS]:
        which = "every setting" if len(few) == len(settings) > 1 else "; ".join(few)
        yield f"Too few seeds for an interval, which needs {MIN_SEEDS}: {which}."
    if len(settings) > MOST_SHOWN:
        yield f"Figures and comparisons show the best {MOST_SHOWN} of {len(settings)} settings."
    references = {
        key
        for run in runs
        for key, value in run.config.items()
        if "${" in shown(value)
        and is_compared(key)
        and not any(is_below(k, [key]) and k.endswith(VALUE_DIGEST) for k in run.config)
    }
    if references:
        yield (
            f"The value of {', '.join(sorted(references))} is a reference and was not recorded. "
            "Runs are grouped as if it was the same for all."
        )


def _score_notes(setting: Setting, metric: Metric, failure_score: float) -> Iterator[str]:
    seeds = len(setting.seeds)
    if setting.failures == seeds:
        yield "every seed failed, so there is no score."
    elif not setting.iqm:
        yield f"no final {metric} return was logged, so there is no score."
    elif setting.is_provisional:
        yield "no run has finished, so the score is provisional and is not compared."
    elif unscored := seeds - len(setting.scored):
        reasons = Counter(
            f"without a final {metric} return" if run.is_complete else run.status
            for run in setting.seeds
            if run not in setting.scored
        )
        why = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
        yield f"the score leaves out {unscored} of {seeds} seeds ({why})."
    if setting.iqm and setting.failures:
        yield (
            f"{setting.failures} of {seeds} seeds failed. Each scores {failure_score:.4g}, the "
            "lowest return logged on this env, and loses every comparison."
        )
    steps = [run.steps for run in setting.scored if not run.has_failed]
    if steps and min(steps) < 0.9 * max(steps):
        yield f"the scored runs are of unequal length, from {min(steps):,} to {max(steps):,} steps."


def _pooling_notes(setting: Setting) -> Iterator[str]:
    runs = setting.runs
    if changed := [key for key in runs[0].changed_keys if is_compared(key)]:
        stories = (f"{key} ({runs[0].config[key]})" for key in changed)
        yield f"a resume changed {', '.join(stories)}."
    if len(setting.seeds) < len(runs):
        yield "some runs repeat a seed. Each seed counts once, by the run that got furthest."
    if placed := [
        k for k in differing_keys([run.config for run in runs]) if is_below(k, PLACEMENT)
    ]:
        yield f"times are pooled over runs that differ in {', '.join(placed)}."
    if runs[0].status == "imported" and len(runs) > 1:
        names = ", ".join(run.path.name for run in runs)
        yield f"the folders {names} are taken to be seeds of one setting."
