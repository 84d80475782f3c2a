"""Asks Slurm about its jobs. Unlike submitit's `sacct`, `squeue` needs no accounting database."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable
from typing import NamedTuple

from ...contracts import ConfigError
from ..messages import warn_once
from ..storage.sweep_folder import SweepFolder

_ENDS = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}
_USUAL_REASONS = {"None", "Priority", "Resources", "BeginTime", "JobArrayTaskLimit", "Dependency"}
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0
_DEFAULT_ARRAY_SIZE = 1001
_IDS_FILE = ".slurm-jobs"


class _State(NamedTuple):
    name: str
    reason: str = "None"


class SlurmQueue:
    """One call serves all jobs. The longer they run, the more rarely it is made."""

    def __init__(self) -> None:
        self._states: dict[str, _State] = {}
        self._asked_at = self._expecting_since = time.monotonic()

    def add(self, job_ids: Iterable[str]) -> None:
        self._states |= dict.fromkeys(job_ids, _State("PENDING"))
        self._asked_at = self._expecting_since = time.monotonic()

    def refresh(self) -> None:
        now = time.monotonic()
        pause = min(max((now - self._expecting_since) / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        if now - self._asked_at < pause:
            return
        try:
            self._states = _job_states()
        except ConfigError as error:
            warn_once(f"The jobs are still waited for, though {error}")
        self._asked_at = time.monotonic()

    def end_of(self, job_id: str) -> str | None:
        """Its last state. A requeued job has not ended, and Slurm soon forgets one that has."""
        state, reason = self._states.get(job_id, _State("GONE"))
        if state == "PENDING" and reason not in _USUAL_REASONS:  # It may never start.
            warn_once(f"Slurm keeps a job pending, for the reason {reason}.")
        return state if state == "GONE" or state in _ENDS else None

    def cancel(self, job_ids: Iterable[str]) -> None:
        subprocess.run(["scancel", "--quiet", *job_ids], check=False)
        self._expecting_since = time.monotonic()


def _job_states() -> dict[str, _State]:
    which = ["--all", "--array", "--states=all", f"--user={os.getuid()}"]
    lines = _output_of("squeue", *which, "--noheader", "--format=%i|%T|%r").splitlines()
    rows = (line.split("|", 2) for line in lines)
    return {row[0]: _State(*row[1:]) for row in rows if len(row) == 3}


def note_submitted(sweep: SweepFolder, job_ids: Iterable[str]) -> None:
    with (sweep.path / _IDS_FILE).open("a") as file:
        print(*job_ids, file=file)


def refuse_if_queued(sweep: SweepFolder) -> None:
    """The jobs outlive a command that is killed, and one that is pending holds no lock."""
    if not ((ids_file := sweep.path / _IDS_FILE).is_file() and shutil.which("squeue")):
        return
    in_queue = {job_id for job_id, state in _job_states().items() if state.name not in _ENDS}
    if queued := in_queue.intersection(ids_file.read_text(errors="replace").split()):
        arrays = " ".join(sorted({each.partition("_")[0] for each in queued}))
        raise ConfigError(
            f"{sweep.path} still has jobs in Slurm's queue. Let them end, or run: scancel {arrays}"
        )


def largest_array() -> int:
    config = _output_of("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks) *= *(\d+)", config)
    return max(min(map(int, limits), default=_DEFAULT_ARRAY_SIZE), 1)


def _output_of(*command: str) -> str:
    # A filter that the user has set for squeue would hide jobs.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    done = subprocess.run(command, env=plain, capture_output=True, errors="replace", check=False)
    if done.returncode:
        raise ConfigError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout
