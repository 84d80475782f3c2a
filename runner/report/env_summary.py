"""What a report says of one env: its rankings, and what to be wary of."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..config.trees import is_below
from .grouping import PLACEMENT, Seeds, is_compared, setting_of
from .history import DATA, VALUE_DIGEST, shown
from .labels import differing_keys, shared_folder
from .metrics_file import HELD_OUT
from .ranking import MOST_SHOWN, Metric, Ranking, Setting, final_return, lowest_return, rank
from .runs import StoredRun
from .statistics import MIN_SEEDS, Estimate, Floats, interquartile_mean


@dataclass(frozen=True)
class Finals:
    """The last value of a metric, in those seeds of a setting that logged it."""

    setting: Setting
    runs: list[StoredRun]
    values: Floats
    iqm: Estimate


@dataclass(frozen=True)
class FineTuning:
    child: Setting
    parent: str  # Its label, with its env if that is another.
    before: Estimate | None  # The parents' own score.
    start: Estimate | None  # The child's evaluation at step 0.


@dataclass(frozen=True)
class EnvSummary:
    label: str
    ranking: Ranking
    # All settings again, where some runs could not be scored by evaluation.
    by_training: Ranking | None
    failure_score: float
    differing_keys: list[str]
    metrics: dict[str, list[Finals]]  # Those that were asked for, and the held-out losses.
    notes: list[str]
    fine_tunings: list[FineTuning] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Its label, without the arguments."""
        return self.settings[0].runs[0].env_name or self.label

    @property
    def settings(self) -> list[Setting]:
        return self.ranking.settings

    @property
    def rankings(self) -> list[Ranking]:
        """None where there is only data, and no env to score on."""
        return [self.ranking, *filter(None, [self.by_training])] * self.settings[0].runs[0].has_env


def summarise_env(label: str, groups: list[Seeds], metrics: Sequence[str]) -> EnvSummary:
    runs = [run for group in groups for run in group.runs]
    firsts = [group.runs[0] for group in groups]
    keys = differing_keys(
        [setting_of(run) for run in firsts if run.status != "imported" and not run.is_baseline]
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
        own = _score_notes(setting, ranking.metric, failure_score) if runs[0].has_env else ()
        notes += [f"{setting.label}: {note}" for note in (*own, *_pooling_notes(setting))]
    held_out = sorted({key for run in runs for key in run.logged_keys if key.startswith(HELD_OUT)})
    finals = {key: list(_finals(ranking.settings, key)) for key in (*metrics, *held_out)}
    for key in metrics:
        if lacking := [s.label for s in ranking.settings if not any(r.curve(key) for r in s.seeds)]:
            notes.append(f"{key} was not logged by: {'; '.join(lacking)}.")
    return EnvSummary(label, ranking, by_training, failure_score, keys, finals, notes)


def data_returns(runs: Iterable[StoredRun]) -> dict[str, float]:
    """The mean return of each data set that was learned from, by its name."""
    means = {str(r.config.get(DATA)): r.data_return for r in runs if r.data_return is not None}
    return {path.removeprefix(shared_folder(list(means))): mean for path, mean in means.items()}


def _finals(settings: list[Setting], key: str) -> Iterator[Finals]:
    """Of the seeds that finished, or else of those that may yet. A failure has no place here."""
    for setting in settings:
        runs = [run for run in setting.seeds if run.curve(key) and not run.has_failed]
        if runs := [run for run in runs if run.is_complete] or runs:
            values = np.array([run.curve(key).y[-1] for run in runs])
            yield Finals(setting, runs, values, interquartile_mean(values))


def _best_metric(runs: list[StoredRun]) -> Metric:
    runs = [run for run in runs if not run.is_baseline] or runs  # A baseline has both kinds.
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
    if (learners := sum(not setting.is_baseline for setting in settings)) > MOST_SHOWN:
        yield f"Figures and comparisons show the best {MOST_SHOWN} of {learners} settings."
    for name, mean in data_returns(runs).items():
        yield f"The episodes of {name} have a mean return of {mean:.4g}."
    if not runs[0].has_env:
        yield "These runs have no env, and so no return. Losses compare only within an algorithm."
        if unfinished := Counter(run.status for run in runs if not run.is_complete):
            counts = ", ".join(f"{count} {status}" for status, count in unfinished.items())
            yield f"Not every run has finished: {counts}."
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
