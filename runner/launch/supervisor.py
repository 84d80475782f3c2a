"""A parent for the command's own process. It tells of a death that leaves no time for words."""

import faulthandler
import json
import mmap
import os
import signal
import sys
import time
from collections import Counter
from types import FrameType
from typing import Any, NoReturn

from ...common.processes import STOP_SIGNALS, describe_exit, die_with_parent
from ..messages import say

# A SIGINT as the supervisor passes it on. One Ctrl-C reaches both, and must not count as two.
RELAYED_SIGINT = getattr(signal, "SIGRTMIN", signal.SIGINT)
# Python may overlook a signal that comes right after another, and go back to a wait without end.
_SECONDS_BEFORE_RELAY = 0.05
STDERR = 2  # `sys.stderr` may have no descriptor.
_NOTE_BYTES = 2**18
_LONGEST_ERROR = 2**14

# What the child leaves for its parent. Memory, because the child may run out of files.
_notes = mmap.mmap(-1, _NOTE_BYTES)
_interrupts: Counter[int] = Counter()
# For the first, the second and each further Ctrl-C, the kind of signal that told of it.
_told_by: dict[int, int] = {}


def fork_under_supervisor() -> None:
    """Returns in a child. Call it before anything has started a thread."""
    awaited = {*STOP_SIGNALS, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it is ignored, there is no status to read.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*awaited, RELAYED_SIGINT})
    if child := os.fork():
        _supervise(child, awaited)
    die_with_parent()
    is_ignored = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    for number in (signal.SIGINT, RELAYED_SIGINT):
        signal.signal(number, signal.SIG_IGN if is_ignored else _interrupt)
    faulthandler.enable(STDERR)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def is_new_interrupt(number: int) -> bool:
    """Count a SIGINT or a relayed one. It is no news if the other kind has told of it."""
    _interrupts[number] += 1
    # In one call, because the other kind's handler may run between any two lines of this one.
    return _told_by.setdefault(_interrupts[number], number) == number


def watch_folder(path: os.PathLike[str] | None) -> None:
    """The run whose end is to be recorded, if this process does not get to it."""
    _note(folder=path and os.fspath(path))


def note_end(status: int, error: str | None = None) -> None:
    _note(status=status, error=error and error[-_LONGEST_ERROR:])


def _interrupt(number: int, frame: FrameType | None) -> None:
    if is_new_interrupt(number):
        raise KeyboardInterrupt


def _note(**facts: Any) -> None:
    text = json.dumps(_read_notes() | facts).encode() + b"\0"
    _notes[: len(text)] = text


def _read_notes() -> dict[str, Any]:
    try:
        return dict(json.loads(_notes[: _notes.find(b"\0", 0)]))
    except ValueError:  # None yet, or cut short by the child's death.
        return {}


def _supervise(child: int, awaited: set[signal.Signals]) -> NoReturn:
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if (number := signal.sigwait(awaited)) == signal.SIGINT:
            time.sleep(_SECONDS_BEFORE_RELAY)
            os.kill(child, RELAYED_SIGINT)
        elif number != signal.SIGCHLD:
            os.kill(child, number)
    code, notes = os.waitstatus_to_exitcode(ended[1]), _read_notes()
    stopped_by = signal.SIGINT if -code == RELAYED_SIGINT else -code
    status, error = notes.get("status"), notes.get("error")
    if status is None and stopped_by in STOP_SIGNALS:
        status = 128 + stopped_by
    elif status is None:
        status, error = 1, f"the process {describe_exit(code)} before the run was over."
        say(f"Error: {error}", file=sys.stderr)
    if status and notes.get("folder"):
        from ..storage.run_folder import RunFolder

        folder = RunFolder(notes["folder"])
        if folder.lock.is_held_by_successor(child):
            pass  # The run is no longer ours to write.
        elif status > 128:
            folder.record_stop(status - 128)
        else:
            folder.record_failure(str(error))
    os._exit(status)
