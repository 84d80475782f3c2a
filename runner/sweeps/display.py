"""Tells the user how the jobs of a sweep are doing."""

import contextlib
import re
import sys
from collections.abc import Sequence
from typing import Any

from ...common.processes import STOP_SIGNALS, describe_exit
from ..messages import say
from ..storage.sweep_folder import StoredJob, SweepFolder
from ..text import table
from .job import Task

_LINES_WITHOUT_TRACEBACK = 10
_BYTES_OF_A_LINE = 500
_TRACEBACK = re.compile(r"Traceback \(most recent|Fatal Python error")


class ProgressDisplay:
    def __init__(self, sweep: SweepFolder) -> None:
        self._sweep = sweep
        # How the jobs that ran under this command ended: finished, stopped or failed.
        self.ends: dict[int, str] = {}
        # The jobs of a search's pruned trials, whether they had started or not.
        self.pruned: set[int] = set()
        self._log_starts: dict[int, int] = {}

    def starting(self, task: Task) -> None:
        self._log_starts[task.number] = self._log_size(task)
        verb = "continues" if self._sweep.run_of(task.job).holds_run() else "starts"
        say(f"{task.name} {verb}.")

    def show_progress(self, task: Task) -> None:
        start = max(self._log_size(task) - _BYTES_OF_A_LINE, self._log_starts[task.number])
        if lines := self._log_lines(task, start):
            say(f"{task.name}: {lines[-1].strip()}")

    def ended(self, task: Task, status: int, was_asked_to_stop: bool) -> None:
        run = self._sweep.run_of(task.job)
        info = run.read_info() if run.holds_run() else {}
        stored = info.get("status")
        by = status - 128 if status > 128 else -status
        # A signal may come too late to stop a run, and an env may end the process with any status.
        if stored == "finished" and (status == 0 or status > 128):
            self.ends[task.number] = "finished"
            say(" ".join([f"{task.name} finished.", *info.get("advice", ())]))
        elif (status > 128 and stored == "stopped") or (was_asked_to_stop and by in STOP_SIGNALS):
            run.record_stop(by)
            self.ends[task.number] = "stopped"
            say(f"{task.name} stopped.")
        else:
            run.record_failure(f"the process {describe_exit(status)} before the run was over.")
            self.failed(task, self._cause(task, status))

    def failed(self, task: Task, cause: str) -> None:
        self.ends[task.number] = "failed"
        say(f"{task.name} failed:\n{cause}", file=sys.stderr)

    def show_table(self, jobs: Sequence[StoredJob]) -> None:
        rows = [["job", "status", "steps", "return", "evaluation", "setting"]]
        for number, job in enumerate(jobs):
            run = self._sweep.run_of(job)
            info: dict[str, Any] = run.read_info() if run.holds_run() else {}
            status = info.get("status", "waiting")
            if self.ends.get(number) == "failed" or (info and number in self.ends):
                status = self.ends[number]
            if number in self.pruned:
                status = "pruned"
            last = info.get("last_row", {})
            scores = [last.get(key) for key in ("episode/return", "eval/return")]
            shown = ["-" if score is None else f"{score:.5g}" for score in scores]
            rows.append([str(number), status, f"{info.get('steps', 0):,}", *shown, job.label])
        say("\n".join(["", *table(rows, indent="")]))

    def _cause(self, task: Task, status: int) -> str:
        lines = self._log_lines(task, self._log_starts[task.number])
        tracebacks = (at for at, line in enumerate(lines) if _TRACEBACK.search(line))
        lines = lines[next(tracebacks, -_LINES_WITHOUT_TRACEBACK) :]
        end = f"It {describe_exit(status)}. All its output is in {self._sweep.log_of(task.job)}"
        return "\n".join([*lines, end])

    def _log_size(self, task: Task) -> int:
        log_file = self._sweep.log_of(task.job)
        return log_file.stat().st_size if log_file.exists() else 0

    def _log_lines(self, task: Task, start: int) -> list[str]:
        with (
            contextlib.suppress(FileNotFoundError),
            self._sweep.log_of(task.job).open("rb") as file,
        ):
            file.seek(start)
            return file.read().decode(errors="replace").splitlines()
        return []
