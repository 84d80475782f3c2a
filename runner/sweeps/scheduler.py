"""Runs the jobs of a sweep within its budget of cores, until they end or a signal stops them."""

import contextlib
import dataclasses
import math
import os
import signal
import time
from collections.abc import Iterator, Sequence

from ...common.allocation import available_cores
from ..launch.closing import resume_command
from ..launch.signals import StopRequest
from ..launch.world import World
from ..messages import describe_failure
from ..planning.cores import cores_of, first_free_gpu
from ..storage.sweep_folder import Record, SweepFolder
from .display import ProgressDisplay
from .job import Task, run_job
from .placement import Placement, Running

_SECONDS_BETWEEN_POLLS = 0.1
_SECONDS_BETWEEN_PROGRESS = 30.0


class Scheduler:
    def __init__(
        self,
        sweep: SweepFolder,
        record: Record,
        placement: Placement,
        world: World,
    ) -> None:
        self.display, self.stop = ProgressDisplay(sweep), StopRequest()
        self._sweep, self._record = sweep, record
        self._placement, self._world = placement, world
        self._cores = (record.cores or available_cores()) if placement.is_local else math.inf
        self._running: list[tuple[Task, Running]] = []

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        def announce(number: int) -> None:
            with contextlib.suppress(OSError):
                os.write(2, b"\nSaving the running jobs. A second Ctrl-C ends them at once.\n")

        def end_at_once() -> None:
            self._end_all()
            command = resume_command(self._sweep.path)
            os.write(2, os.fsencode(f"Ended without saving. Continue with: {command}\n"))

        with self.stop.listening(announce, None if self._world else end_at_once):
            yield

    def run(self, tasks: Sequence[Task]) -> None:
        if self._world:
            self._one_after_another(tasks)
            return
        try:
            self._side_by_side(list(tasks))
        finally:
            self._end_all()

    def _side_by_side(self, waiting: list[Task]) -> None:
        shown_at = time.monotonic()
        self._start_what_fits(waiting)
        while self._running:
            time.sleep(_SECONDS_BETWEEN_POLLS)
            if self._collect_ended():
                self._start_what_fits(waiting)
            if self.stop.signal:
                for _, running in self._running:
                    running.ask_to_stop(self.stop.signal)
            elif time.monotonic() - shown_at > _SECONDS_BETWEEN_PROGRESS:
                shown_at = time.monotonic()
                for task, _ in self._running:
                    self.display.show_progress(task)

    def _start_what_fits(self, waiting: list[Task]) -> None:
        if self.stop.signal:
            return
        used = sum(cores_of(task.config) for task, _ in self._running)
        starting: list[Task] = []
        left = []
        for task in waiting:
            # A job that is larger than the whole budget runs alone.
            if not used or used + cores_of(task.config) <= self._cores:
                used += cores_of(task.config)
                starting.append(self._with_gpus(task, starting))
                self.display.starting(task)
            else:
                left.append(task)
        waiting[:] = left
        self._running += zip(starting, self._placement.start(starting), strict=True)

    def _with_gpus(self, task: Task, starting: Sequence[Task]) -> Task:
        if not self._placement.is_local:  # The cluster gives each job GPUs of its own.
            return task
        others = [*(each for each, _ in self._running), *starting]
        taken = [(each.first_gpu, each.config) for each in others]
        return dataclasses.replace(task, first_gpu=first_free_gpu(task.config, taken))

    def _collect_ended(self) -> bool:
        polled = [(task, running, running.poll()) for task, running in self._running]
        self._running = [(task, running) for task, running, status in polled if status is None]
        for task, _, status in polled:
            if status is not None:
                self.display.ended(task, status, was_asked_to_stop=bool(self.stop.signal))
        return len(self._running) < len(polled)

    def _end_all(self) -> None:
        for _, running in self._running:
            running.ask_to_stop(signal.SIGINT)
        for _, running in self._running:
            running.end_at_once()

    def _one_after_another(self, tasks: Sequence[Task]) -> None:
        # A failure in training ends the whole world, so a job that failed before goes last.
        for task in sorted(tasks, key=self._has_failed):
            if self.stop.signal:
                return
            self.display.starting(task)
            try:
                status = run_job(self._sweep, self._record, task.number, self._world)
            except Exception as error:
                self.display.failed(task, describe_failure(error))
                continue
            self.display.ended(task, status, was_asked_to_stop=False)
            if status > 128:
                self.stop.signal = status - 128

    def _has_failed(self, task: Task) -> bool:
        run = self._sweep.run_of(task.job)
        return run.holds_run() and run.read_info()["status"] == "failed"
