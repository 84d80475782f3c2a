"""Keeps a report up to date while its runs go on."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from ...contracts import ConfigError
from ..messages import say
from ..storage.run_folder import RunFolder
from .output import as_text, stop_reloading, write_report
from .runs import NoRunsError, search
from .summary import Report

_PAUSE = 2.0  # Seconds between two looks at the files.
_REST = 3  # After drawing, it leaves the cores to the jobs for so many times as long.


def watch(paths: Sequence[Path], read: Callable[[], Report], out: Path, width: float) -> NoReturn:
    """Until it is interrupted: on a cluster, jobs may start at any time."""
    seen, page = None, None
    try:
        while True:
            pause = _PAUSE
            if seen != (state := _state_of(paths)):
                seen, began = state, _cpu_seconds()
                try:
                    report = read()
                except NoRunsError as error:
                    say(f"Waiting for runs. {error}")
                else:
                    page = write_report(report, out, width, is_live=True, keeps_earlier=not page)
                    say(f"{as_text(report)}\n{time.strftime('%X')} Wrote {page}. Ctrl-C ends this.")
                    pause += _REST * (_cpu_seconds() - began)
            time.sleep(pause)
    finally:
        if page:
            stop_reloading(page)


def _cpu_seconds() -> float:
    """With those of the processes that drew."""
    return sum(os.times()[:4])


def _state_of(paths: Sequence[Path]) -> list[object]:
    """Changes when a run appears, logs, ends or is killed."""
    state: list[object] = []
    with contextlib.suppress(ConfigError):
        folders, monitors = search(paths, [])
        state += [(folder, RunFolder(folder).lock.is_held()) for folder in folders]
        files = [folder / name for folder in folders for name in ("run.json", "metrics.jsonl")]
        for file in [*files, *(file for each in monitors.values() for file in each)]:
            with contextlib.suppress(OSError):
                facts = file.stat()
                state.append((file, facts.st_mtime_ns, facts.st_size))
    return state
