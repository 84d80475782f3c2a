"""The one loop: iterate, call back, report, save."""

import logging
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...algos.algorithm import Algorithm
from ...algos.data.collector import Collector
from ...common.imports import suggest
from ...contracts import Communicator, Metrics, RunError, derive_seed
from ..storage.checkpoints import Stage
from ..storage.run_folder import PRUNED, RunFolder
from .callbacks.base import Callback, CutShortError, Run
from .loggers.base import Logger
from .loggers.files import LogFiles
from .slow_envs import advice_for_slow_envs

log = logging.getLogger(__name__)

# Saves a checkpoint. The argument tells whether it is only to last until the next one.
Save = Callable[[bool], None]

_SECONDS_OF_GRACE = 5.0  # For an evaluation to end by itself after a signal.
_SECONDS_BETWEEN_LOOKS = 0.1
_SHARE_TO_AWAIT_A_METRIC = 0.25  # Of the budget. Episodes must end first, and learning begin.


def seed_global_generators(seed: int, rank: int, steps: int) -> None:
    """For a user's learner or callback that draws from them. So they have no state to save."""
    random.seed(own := derive_seed(seed, "learner", rank, steps))
    np.random.seed(own)


@dataclass
class Loop:
    run: Run
    algorithm: Algorithm
    collector: Collector
    comm: Communicator
    callbacks: dict[str, Callback]
    # Only rank 0 has loggers and files.
    loggers: list[Logger]
    files: LogFiles | None
    # The number of a signal that asks to stop, or 0.
    stop_signal: Callable[[], int]
    # How far the latest iteration has come, and whether it has a row to log.
    stage: Stage = "new"
    has_row: bool = False
    # When a checkpoint is next due by rank 0's clock.
    save_by: float = math.inf
    # The signal and the clock, as all ranks have agreed on them.
    signal: int = 0
    # Which key would speed the run up. It is said as soon as it is known.
    speed_advice: str | None = None
    _is_save_due: bool = False
    _saved_steps: int | None = None
    _has_checked_objective: bool = False
    _advise_by: float = 0.0
    _look_by: float = 0.0
    _grace_ends: float = math.inf
    # Seconds by activity that the other ranks have not been told of yet.
    _spent: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def logged_steps(self) -> int:
        """Rows up to this step have been logged. That of a checkpoint's own may be yet to come."""
        return self.run.steps - (self.stage not in ("logged", "finished"))

    def train(self, save: Save) -> None:
        """Until the stage is `finished`, or a signal has stopped the run."""
        run = self.run
        run.is_cut_short = self._is_cut_short
        self.save_by = min(self.save_by, self._next_save_time())
        try:
            if self.stage == "new":
                self._begin(save)
            elif self.stage in ("learned", "called back"):
                self._conclude(save)
            while self.stage != "finished" and not self.signal:
                seed_global_generators(run.config.seed, self.comm.rank, run.steps)
                learned = self._iterate()
                self._pool_progress()
                run.metrics, self.stage = run.progress.metrics(run.config) | learned, "learned"
                run.progress.signs.note_row(run.metrics)
                self._conclude(save)
        except CutShortError:
            self.signal = self.comm.broadcast(max(self.comm.gather(self.stop_signal()), default=0))

    def _begin(self, save: Save) -> None:
        run = self.run
        run.metrics = run.progress.metrics(run.config)
        standard = len(run.metrics)
        for callback in self.callbacks.values():
            callback.on_start(run)
        self.stage = "logged"
        if len(run.metrics) > standard:
            self._judge()
            self._log()
        if run.progress.best_steps == 0:
            self._save(save, interim=False)

    def _conclude(self, save: Save) -> None:
        """What follows the learning. An evaluation may take long, so a save comes before it."""
        run, progress, config = self.run, self.run.progress, self.run.config
        if self.stage == "learned":
            is_pressing = self._is_save_due or self.signal or progress.reason_to_finish(config)
            if is_pressing and run.passed_multiple_of(config.eval.every):
                self._save(save, interim=True)
            standard = len(run.metrics)
            for callback in self.callbacks.values():
                callback.on_iteration(run)
            is_due = not config.log.every or run.passed_multiple_of(config.log.every)
            self.stage, self.has_row = "called back", is_due or len(run.metrics) > standard
            if self.has_row:
                self._judge()
        if (finished := progress.reason_to_finish(config)) and self.callbacks:
            self._save(save, interim=True)
            for callback in self.callbacks.values():
                callback.on_finish(run)
        if finished:
            progress.judge_last(run.metrics, config.objective)

        if self.has_row or finished:
            self._log()
        self.stage = "finished" if finished else "logged"
        is_best = progress.best_steps == progress.steps
        if finished or self.signal or is_best or run.passed_multiple_of(config.checkpoint.every):
            self._save(save, interim=False)
        elif self._is_save_due:
            self._save(save, interim=True)

    def _judge(self) -> None:
        run, objective = self.run, self.run.config.objective
        run.progress.judge(run.metrics, run.config)
        if self._has_checked_objective:
            return
        missing = objective.missing_in(run.metrics)
        if objective.needs_evaluation:
            is_overdue = "eval/return" in run.metrics and run.steps > 0
        else:
            is_overdue = run.progress.share_of_budget(run.config) >= _SHARE_TO_AWAIT_A_METRIC
        self._has_checked_objective = is_overdue or not missing or run.progress.best is not None
        if missing and is_overdue and run.progress.best is None and self.comm.rank == 0:
            hint = suggest(missing[0], run.metrics)
            log.warning("The objective needs %s, which is not logged so far. %s", missing[0], hint)

    def _log(self) -> None:
        run, began = self.run, time.perf_counter()
        for logger in self.loggers:
            logger.write(run.metrics, run.progress.share_of_budget(run.config))
        if self.loggers and not self.speed_advice and began >= self._advise_by:
            self._advise_by = began + 1  # It reads the machine's limits from files.
            self.speed_advice = advice_for_slow_envs(run.config, run.metrics)
            if self.speed_advice and not run.progress.reason_to_finish(run.config):
                log.info(self.speed_advice)
        self._spent["logging"] += time.perf_counter() - began

    def _save(self, save: Save, interim: bool) -> None:
        began = time.perf_counter()
        save(interim)
        self._saved_steps, self.save_by = self.run.steps, self._next_save_time()
        self._spent["other"] += time.perf_counter() - began

    def _next_save_time(self) -> float:
        return time.monotonic() + (self.run.config.checkpoint.seconds or math.inf)

    def _is_cut_short(self) -> bool:
        """What follows a checkpoint may be left for a resume to do."""
        is_saved = self._saved_steps == self.run.steps
        if is_saved and self._grace_ends == math.inf and self.stop_signal():
            self._grace_ends = time.monotonic() + _SECONDS_OF_GRACE
        return is_saved and time.monotonic() > self._grace_ends

    def _is_pruned(self) -> bool:
        """A look at a network's disk may take longer than an iteration."""
        if self.comm.rank or time.monotonic() < self._look_by:
            return False
        self._look_by = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        return RunFolder(self.run.run_dir).prune_file.exists()

    def _iterate(self) -> Metrics:
        compiler, progress = self.algorithm.context.compiler, self.run.progress
        began, waited = time.perf_counter() - compiler.seconds, self.comm.waited
        metrics = self.algorithm.run_iteration(
            self.collector, progress.share_of_budget(self.run.config)
        )
        self._spent["waiting"] += self.comm.waited - waited
        self._spent["learning"] += time.perf_counter() - compiler.seconds - began
        self._spent["learning"] -= self.comm.waited - waited
        for name, value in metrics.items():
            if not math.isfinite(value):
                raise RunError(
                    f"the loss is not finite: train/{name} is {value} in the update after step "
                    f"{progress.steps}. Lower algo.lr, or scale the env's rewards and observations."
                )
        return {f"train/{name}": value for name, value in metrics.items()}

    def _pool_progress(self) -> None:
        """Add up what the ranks did, so that all of them decide alike what happens next."""
        began, tally = time.perf_counter(), self.collector.take_statistics()
        self._spent["envs"] += tally.env_seconds
        # The collector's clock also runs while its policy is compiled.
        acting = min(tally.acting_seconds, self._spent["learning"] - tally.env_seconds)
        self._spent["acting"] += acting
        self._spent["learning"] -= tally.env_seconds + acting
        due = (time.monotonic() >= self.save_by, self._is_pruned())
        ranks = self.comm.broadcast(self.comm.gather((tally, self.stop_signal(), due, self._spent)))
        tallies, signals, dues, spent = zip(*ranks, strict=True)
        self.signal, (self._is_save_due, is_pruned) = int(max(signals)), dues[0]
        if is_pruned:
            self.run.finish(PRUNED)
        pooled = time.perf_counter()

        progress, seconds_before = self.run.progress, self.run.progress.seconds
        endings = sorted((each for t in tallies for each in t.episodes), key=lambda e: e[:2])
        episodes = [episode for _, _, episode in endings]
        self.run.steps_before, self.run.episodes = progress.steps, episodes
        progress.steps += sum(each.steps for each in tallies)
        progress.env_restarts += sum(each.env_restarts for each in tallies)
        progress.iterations += 1
        progress.signs.observation_is_constant &= all(t.observation_is_constant for t in tallies)
        progress.note_episodes(episodes, self.run.config)
        for activity, seconds in spent[0].items():
            progress.times[activity] += seconds
        if self.files and episodes:
            self.files.write_episodes(episodes, seconds_before, progress.seconds)

        self._spent = defaultdict(float, logging=time.perf_counter() - pooled)
        self._spent["waiting" if self.comm.size > 1 else "other"] = pooled - began
