"""Submits the jobs of a sweep to Slurm, and follows them until they have left its queue."""

import contextlib
import io
import os
import shutil
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import submitit

from ...contracts import ConfigError
from ..config.yaml_files import Tree
from ..messages import warn_once
from ..storage.sweep_folder import SweepFolder
from .cluster import Submitit, recorded_status
from .job import Task
from .placement import RefusedError, Running
from .slurm_queue import SlurmQueue, largest_array, note_submitted

_PROGRAMS = ("sbatch", "srun", "squeue", "scancel", "scontrol")
# Of the variables that start with SLURM_, those that a user sets to reach the cluster.
_SETTINGS = ("SLURM_CONF", "SLURM_JWT", "SLURM_CLUSTERS")
_LINES_OF_SLURM_S_LOG = 4


class Slurm(Submitit):
    is_local = False

    def __init__(self, sweep: SweepFolder, launcher: Tree) -> None:
        super().__init__(sweep, launcher)
        self._queue, self._largest_array = SlurmQueue(), 1
        self._has_submitted = False
        self._uncancelled: list[str] = []

    def check(self, tasks: Sequence[Task]) -> None:
        if missing := next((name for name in _PROGRAMS if not shutil.which(name)), None):
            raise ConfigError(
                f"{missing} was not found. Run this where Slurm is, or use submitit_local.",
                "hydra/launcher",
            )
        super().check(tasks)
        self._largest_array = largest_array()

    def start(self, tasks: Sequence[Task]) -> Sequence[Running]:
        started: list[Running] = []
        for alike in self._alike(tasks):
            for first in range(0, len(alike), self._largest_array):
                started += self._start_array(alike[first : first + self._largest_array])
        return started

    def _start_array(self, tasks: Sequence[Task]) -> Sequence[Running]:
        try:
            # submitit would print sbatch's words, which its error has too.
            with _outside_this_job(), contextlib.redirect_stderr(io.StringIO()):
                jobs = self._submit(tasks)
        except submitit.core.utils.FailedJobError as error:
            words = " ".join(str(error).replace("sbatch: error: ", "").splitlines())
            if not self._has_submitted:
                raise RefusedError(f"Slurm refused the jobs: {words}", "hydra.launcher") from None
            for task in tasks:
                _add_to_log(self._sweep, task, f"Slurm refused the job: {words}")
            return [_Refused()] * len(tasks)
        job_ids = [job.job_id for job in jobs]
        self._has_submitted = True
        self._uncancelled += job_ids
        self._queue.add(job_ids)
        note_submitted(self._sweep, job_ids)
        return [_Queued(self, job, task) for job, task in zip(jobs, tasks, strict=True)]

    def status_of(self, job: submitit.Job[int], task: Task) -> int | None:
        self._queue.refresh()
        if not (end := self._queue.end_of(job.job_id)):
            return None
        with contextlib.suppress(OSError):
            os.listdir(job.paths.folder)  # noqa: PTH208  # NFS may remember that it was empty.
        if (status := recorded_status(job, self._sweep, task)) is not None:
            if status == 128 + signal.SIGUSR1:
                warn_once("A job ran out of time. hydra.launcher.max_num_timeout allows requeues.")
            return status
        if not self._uncancelled:  # We cancelled it, before it could save.
            return -signal.SIGTERM
        lines = (job.stderr() or job.stdout() or "").splitlines()[-_LINES_OF_SLURM_S_LOG:]
        state = f"ended as {end}" if end != "GONE" else "left the queue"
        lines.append(f"Slurm's job {job.job_id} {state} without a result. See {job.paths.folder}")
        _add_to_log(self._sweep, task, "\n".join(lines))
        return 1

    def cancel_all(self) -> None:
        job_ids, self._uncancelled = self._uncancelled, []
        if left := [each for each in job_ids if not self._queue.end_of(each)]:
            self._queue.cancel(left)


@dataclass(frozen=True)
class _Queued:
    slurm: Slurm
    job: submitit.Job[int]
    task: Task

    def poll(self) -> int | None:
        return self.slurm.status_of(self.job, self.task)

    def ask_to_stop(self, number: int) -> None:
        self.slurm.cancel_all()

    def end_at_once(self) -> None:
        """A cancelled job has Slurm's `KillWait` to save, whether or not we wait for it."""


class _Refused:
    def poll(self) -> int:
        return 1

    def ask_to_stop(self, number: int) -> None: ...

    def end_at_once(self) -> None: ...


def _add_to_log(sweep: SweepFolder, task: Task, text: str) -> None:
    log_file = sweep.log_of(task.job)
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with log_file.open("ab") as log:
        log.write(os.fsencode(f"{text}\n"))


@contextlib.contextmanager
def _outside_this_job() -> Iterator[None]:
    """Submitted from a Slurm job, the new ones would inherit its tasks, binding and memory."""
    names = [name for name in os.environ if name.startswith(("SLURM_", "SLURMD_", "PMI"))]
    is_in_job = "SLURM_JOB_ID" in os.environ
    hidden = {name: os.environ.pop(name) for name in names if is_in_job and name not in _SETTINGS}
    try:
        yield
    finally:
        os.environ.update(hidden)
