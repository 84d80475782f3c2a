"""The one loop: iterate, call back, report, save."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ..algos.algorithm import Algorithm
from ..algos.collector import Collector
from ..contracts import Communicator, Metrics, RunError
from .callbacks.base import Callback, Run
from .reporters.base import Reporter
from .reporters.files import LogFiles


@dataclass
class Loop:
    run: Run
    algorithm: Algorithm
    collector: Collector
    comm: Communicator
    callbacks: dict[str, Callback]
    # Only rank 0 has reporters and files.
    reporters: list[Reporter]
    files: LogFiles | None
    # The number of a signal that asks to stop, or 0.
    stop_signal: Callable[[], int]
    # Seconds by activity that the other ranks have not been told of yet.
    _spent: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def train(self, save: Callable[[], None]) -> int:
        """Returns the signal that stopped the run, or 0 if it finished."""
        run, progress, config = self.run, self.run.progress, self.run.config
        finished, signal = progress.reason_to_finish(config), 0
        while not finished and not signal:
            learned = self._iterate()
            signal = self._pool_progress()
            standard = progress.metrics(config) | learned
            run.metrics = dict(standard)
            for callback in self.callbacks.values():
                callback.on_iteration(run)
            if finished := progress.reason_to_finish(config):
                for callback in self.callbacks.values():
                    callback.on_finish(run)

            began = time.perf_counter()
            is_due = not config.log.every or run.passed_multiple_of(config.log.every)
            if is_due or finished or len(run.metrics) > len(standard):
                for reporter in self.reporters:
                    reporter.write(run.metrics, progress.share_of_budget(config))
            reported = time.perf_counter()
            is_best = progress.best_steps == progress.steps
            if finished or signal or is_best or run.passed_multiple_of(config.checkpoint.every):
                save()
            self._spent["logging"] += reported - began
            self._spent["other"] += time.perf_counter() - reported
        return 0 if finished else signal

    def _iterate(self) -> Metrics:
        compiler, progress = self.algorithm.context.compiler, self.run.progress
        began, waited = time.perf_counter() - compiler.seconds, self.comm.waited
        metrics = self.algorithm.iterate(self.collector, progress.share_of_budget(self.run.config))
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

    def _pool_progress(self) -> int:
        """Add up what the ranks did, so that all of them decide alike what happens next."""
        began, tally = time.perf_counter(), self.collector.take_tally()
        self._spent["envs"] += tally.env_seconds
        self._spent["acting"] += tally.acting_seconds
        self._spent["learning"] -= tally.env_seconds + tally.acting_seconds
        own = (tally, self.stop_signal(), self._spent)
        tallies, signals, spent = zip(*self.comm.broadcast(self.comm.gather(own)), strict=True)
        pooled = time.perf_counter()

        progress, seconds_before = self.run.progress, self.run.progress.seconds
        endings = sorted((each for t in tallies for each in t.episodes), key=lambda e: e[:2])
        episodes = [episode for _, _, episode in endings]
        self.run.steps_before, self.run.episodes = progress.steps, episodes
        progress.steps += sum(each.steps for each in tallies)
        progress.env_restarts += sum(each.env_restarts for each in tallies)
        progress.iterations += 1
        progress.episodes += len(episodes)
        progress.window = (progress.window + episodes)[-self.run.config.log.window :]
        for activity, seconds in spent[0].items():
            progress.times[activity] += seconds
        if self.files and episodes:
            self.files.write_episodes(episodes, seconds_before, progress.seconds)

        self._spent = defaultdict(float, logging=time.perf_counter() - pooled)
        self._spent["waiting" if self.comm.size > 1 else "other"] = pooled - began
        return int(max(signals))
