"""Places jobs with submitit, as the keys of Hydra's launcher plugin say."""

import contextlib
import dataclasses
import itertools
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

import submitit
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf  # type: ignore[import-untyped]

from ..config.references import resolve
from ..config.yaml_files import Tree
from ..planning.cores import cores_of
from ..storage.sweep_folder import SweepFolder
from .job import JobProcess, Order, Task
from .placement import Running

_COMMON_KEYS = {each.name for each in dataclasses.fields(BaseQueueConf)}


class Submitit:
    """Its local mode. The class for Slurm builds on it."""

    is_local = True

    def __init__(self, sweep: SweepFolder, launcher: Tree) -> None:
        self._sweep, self._launcher = sweep, dict(launcher)
        self._cluster = self._launcher.pop("cluster")

    def check(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            self._parameters(task)

    def start(self, tasks: Sequence[Task]) -> Sequence[Running]:
        return [
            _LocalJob(job, self._sweep, task)
            for alike in self._alike(tasks)
            for job, task in zip(self._submit(alike), alike, strict=True)
        ]

    def _alike(self, tasks: Sequence[Task]) -> Iterator[list[Task]]:
        return (list(alike) for _, alike in itertools.groupby(tasks, self._parameters))

    def _submit(self, alike: Sequence[Task]) -> list[submitit.Job[int]]:
        work = _Work(self._sweep, self.is_local, [os.path.realpath(p) for p in sys.path])
        orders = [Order.of(self._sweep, task) for task in alike]
        # What starts here inherits the mask. Local submitit would kill its job on a Ctrl-C.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
        try:
            return self._executor(self._parameters(alike[0])).map_array(work, orders)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _parameters(self, task: Task) -> Tree:
        hydra = {
            "launcher": self._launcher,
            "sweep": {"dir": str(self._sweep.path).replace("${", r"\${")},
            "job": {"name": "drillbook", "num": task.number},
        }
        parameters = resolve({**task.job.config, "hydra": hydra}, "hydra.launcher")
        if not parameters["cpus_per_task"] and not parameters.get("cpus_per_gpu"):
            parameters["cpus_per_task"] = cores_of(task.config)
        return parameters

    def _executor(self, parameters: Tree) -> submitit.AutoExecutor:
        named = {
            key if key in _COMMON_KEYS else f"{self._cluster}_{key}": value
            for key, value in parameters.items()
        }
        retries = {key: named.pop(key) for key in list(named) if key.endswith("max_num_timeout")}
        executor = submitit.AutoExecutor(named.pop("submitit_folder"), self._cluster, **retries)
        executor.update_parameters(**named)
        return executor


class _Work(submitit.helpers.Checkpointable):
    """What submitit calls, and calls again after a requeue. The job then resumes."""

    def __init__(self, sweep: SweepFolder, is_local: bool, import_path: list[str]) -> None:
        self._sweep, self._is_local, self._import_path = sweep, is_local, import_path

    def __call__(self, order: Order) -> int:
        sys.path[:] = self._import_path
        submitit.JobEnvironment().paths.result_pickle.unlink(missing_ok=True)  # From before.
        received: list[int] = []

        def note(number: int, frame: FrameType | None) -> None:
            received.append(number)

        numbers = (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
        handlers: dict[int, Any] = {number: signal.signal(number, note) for number in numbers}
        job = JobProcess(self._sweep, order)
        while (status := job.poll()) is None:
            if received:
                job.ask_to_stop(signal.SIGTERM if signal.SIGTERM in received else signal.SIGUSR1)
            if self._is_local and not self._sweep.lock.is_held():
                job.process.kill()  # The sweep's own process is gone.
            time.sleep(0.1)
        # Which signal asks for a requeue depends on submitit's version. Its handler does it.
        for number in received:
            if number != signal.SIGTERM and callable(handlers[number]) and status:
                handlers[number](number, None)
        return status


def recorded_status(job: submitit.Job[int], sweep: SweepFolder, task: Task) -> int | None:
    """The exit status of a job that has ended, unless it died without a word."""
    if job.paths.result_pickle.exists():
        with contextlib.suppress(submitit.core.utils.UncompletedJobError):
            return job.result()
    run = sweep.run_of(task.job)
    info = run.read_info() if run.holds_run() else {}
    if info.get("status") == "stopped":  # It saved, and was not requeued again.
        return 128 + int(info["signal"])
    return None


class _LocalJob:
    def __init__(self, job: submitit.Job[int], sweep: SweepFolder, task: Task) -> None:
        self._job, self._sweep, self._task = job, sweep, task
        self._was_asked = False

    def poll(self) -> int | None:
        if not self._job.done():
            return None
        if (status := recorded_status(self._job, self._sweep, self._task)) is not None:
            return status
        if self._was_asked:
            return -signal.SIGTERM
        print(f"submitit's own log is {self._job.paths.stderr}", file=sys.stderr)
        return 1

    def ask_to_stop(self, number: int) -> None:
        # The id is a process that passes this on. A task that is still starting ignores it.
        os.kill(int(self._job.job_id), signal.SIGTERM)
        self._was_asked = True

    def end_at_once(self) -> None:
        """It ends as soon as the sweep's lock is free."""
