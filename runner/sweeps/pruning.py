"""Follows a search's trials as they train, and has those that fall behind finish early."""

import contextlib
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import optuna
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial, Trial, TrialState

from ..config.schema import RunConfig
from ..config.sweep_schema import SearchConfig
from ..messages import say
from ..storage.following import GrowingRows
from ..storage.run_folder import RunFolder

# A trial reports at each tenth of its budget. These are Optuna's steps.
_STAGES = 10
_REDUCTION = 2
_SECONDS_BETWEEN_POLLS = 0.1
_VERDICT = "pruned_at_tenth"


def make_pruner(config: SearchConfig) -> BasePruner:
    first = _first_stage(config)
    match config.pruner:
        case "median":
            return optuna.pruners.MedianPruner(n_startup_trials=0, n_warmup_steps=first)
        case "halving":
            return optuna.pruners.SuccessiveHalvingPruner(first, _REDUCTION)
        case "hyperband":
            return optuna.pruners.HyperbandPruner(first, _STAGES, _REDUCTION)
        case "none":
            return optuna.pruners.NopPruner()


def is_pruned(trial: Trial | FrozenTrial) -> bool:
    return _VERDICT in trial.user_attrs


def best_trial(study: optuna.Study) -> FrozenTrial | None:
    """Among those that are complete and within the limits."""
    with contextlib.suppress(ValueError):
        return study.best_trial
    return None


class Curve:
    """A job's score at each tenth of its budget: that of the first row from there on."""

    def __init__(self, run: RunFolder, config: RunConfig) -> None:
        self.run, self._rows = run, GrowingRows(run.metrics_file)
        unit, self._budget = config.budget
        self._unit = "time" if unit == "seconds" else unit
        self._metric = _watched_metric(config)
        self._scores: list[float] = []

    def scores(self) -> list[float]:
        for row in self._rows.read():
            if (score := row.get(self._metric or "")) is not None:
                stage = min(int(_STAGES * row[self._unit] // self._budget), _STAGES - 1)
                self._scores += [score] * (stage - len(self._scores))
        return self._scores


class Pruning:
    def __init__(self, study: optuna.Study, config: SearchConfig, limited: bool) -> None:
        self._study, self._config, self._limited = study, config, limited

    @property
    def is_due(self) -> bool:
        complete = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return self._config.pruner != "none" and len(complete) >= self._config.startup_trials

    @contextlib.contextmanager
    def watching(self, curves: Mapping[Trial, Sequence[Curve]]) -> Iterator[None]:
        """A trial reports the mean of its curves, and the same whenever they happen to be read."""
        is_over = threading.Event()

        def look() -> None:
            for trial, own in curves.items():
                self._report(trial, own)
                for curve in own if is_pruned(trial) else ():
                    with contextlib.suppress(FileNotFoundError):
                        curve.run.prune_file.touch()

        def watch() -> None:
            while not is_over.wait(_SECONDS_BETWEEN_POLLS):
                look()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            is_over.set()
            watcher.join()
        look()
        for curve in (each for own in curves.values() for each in own):
            curve.run.prune_file.unlink(missing_ok=True)

    def _report(self, trial: Trial, curves: Sequence[Curve]) -> None:
        if is_pruned(trial):
            return
        reported = self._study.get_trials(deepcopy=False)[trial.number].intermediate_values
        stages = zip(*(curve.scores() for curve in curves), strict=False)
        for stage, scores in list(enumerate(stages, 1))[len(reported) :]:
            trial.report(score := fmean(scores), stage)
            if trial.should_prune() and self.is_due and self._trails_the_best(score, stage):
                trial.set_user_attr(_VERDICT, stage)
                say(f"Trial {trial.number} is pruned: {score:.5g} at {stage / _STAGES:.0%}.")
                return

    def _trails_the_best(self, score: float, stage: int) -> bool:
        """Pruners know no limits, and would measure a trial against those that break them."""
        if not self._limited:
            return True
        best = best_trial(self._study)
        if best is None or (ahead := best.intermediate_values.get(stage)) is None:
            return False
        return ahead > score if self._study.direction.name == "MAXIMIZE" else ahead < score


def _first_stage(config: SearchConfig) -> int:
    return max(round(config.prune_after * _STAGES), 1)


def _watched_metric(config: RunConfig) -> str | None:
    """Without evaluations on the way, the training episodes' own stands in."""
    metric = config.objective.metric
    if metric in ("steps", "time", "episodes"):  # Until a run ends, these only say how far it is.
        return None
    if config.eval.every or not metric.startswith("eval/"):
        return metric
    own = re.sub(r"^eval/|_(low|high)$", "", metric)
    return own if own.startswith("info/") else f"episode/{own}"
