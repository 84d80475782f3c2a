"""Places jobs with submitit, as the keys of Hydra's launcher plugin say."""

import contextlib
import dataclasses
import itertools
import os
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from types import FrameType
from typing import Any

import submitit
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf  # type: ignore[import-untyped]

from ...contracts import ConfigError
from ..config.references import resolve
from ..config.yaml_files import Tree
from ..planning.cores import cores_of
from ..storage.sweep_folder import SweepFolder
from .job import JobProcess, Order, Task
from .placement import Running

_COMMON_KEYS = {each.name for each in dataclasses.fields(BaseQueueConf)}


class Submitit:
    def __init__(self, sweep: SweepFolder, launcher: Tree) -> None:
        self._sweep, self._launcher = sweep, dict(launcher)
        self._cluster = self._launcher.pop("cluster")
        self.is_local = bool(self._cluster == "local")

    def check(self, tasks: Sequence[Task]) -> None:
        if not self.is_local and not (shutil.which("sbatch") and shutil.which("srun")):
            raise ConfigError(
                "sbatch and srun were not found. Run this where Slurm is, or use submitit_local.",
                "hydra/launcher",
            )
        for task in tasks:
            self._parameters(task)

    def start(self, tasks: Sequence[Task]) -> Sequence[Running]:
        started = []
        for parameters, alike in itertools.groupby(tasks, self._parameters):
            array = list(alike)
            # What starts here inherits the mask. Local submitit would kill its job on a Ctrl-C.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
            try:
                work = _Work(self._sweep, self.is_local, [os.path.realpath(p) for p in sys.path])
                orders = [Order.of(self._sweep, task) for task in array]
                jobs = self._executor(parameters).map_array(work, orders)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            started += [
                _Submitted(job, self._sweep, task, self.is_local)
                for job, task in zip(jobs, array, strict=True)
            ]
        return started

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
        received: list[int] = []

        def note(number: int, frame: FrameType | None) -> None:
            received.append(number)

        numbers = (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
        handlers: dict[int, Any] = {number: signal.signal(number, note) for number in numbers}
        job = JobProcess(self._sweep, order)
        process = job.process
        while job.poll() is None:
            if received:
                process.send_signal(
                    signal.SIGTERM if signal.SIGTERM in received else signal.SIGUSR1
                )
            if self._is_local and not self._sweep.lock.is_held():
                process.kill()  # The sweep's own process is gone.
            time.sleep(0.1)
        # Which signal asks for a requeue depends on submitit's version. Its handler does it.
        for number in received:
            if number != signal.SIGTERM and callable(handlers[number]) and process.returncode:
                handlers[number](number, None)
        return process.returncode


class _Submitted:
    def __init__(
        self, job: submitit.Job[int], sweep: SweepFolder, task: Task, is_local: bool
    ) -> None:
        self._job, self._run, self._is_local = job, sweep.run_of(task.job), is_local
        self._was_asked = False

    def poll(self) -> int | None:
        if not self._job.done():
            return None
        if self._job.paths.result_pickle.exists():
            with contextlib.suppress(submitit.core.utils.UncompletedJobError):
                return self._job.result()
        info = self._run.read_info() if self._run.holds_run() else {}
        if info.get("status") == "stopped":  # It saved, and was not requeued again.
            return 128 + int(info["signal"])
        if self._was_asked:
            return -signal.SIGTERM
        print(f"submitit's own log is {self._job.paths.stderr}", file=sys.stderr)
        return 1

    def ask_to_stop(self, number: int) -> None:
        if self._is_local:
            # The id is a process that passes this on. A task that is still starting ignores it.
            os.kill(int(self._job.job_id), signal.SIGTERM)
        elif not self._was_asked:
            self._job.cancel(check=False)
        self._was_asked = True

    def end_at_once(self) -> None:
        """A local job ends as soon as the sweep's lock is free."""
        if not self._is_local:
            self.ask_to_stop(signal.SIGTERM)
