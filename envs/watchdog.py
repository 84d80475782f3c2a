"""Notices a hung env."""

import faulthandler
import signal
import threading
import time
import traceback
from types import FrameType

from ..contracts import Array, RunError

RESET_PATIENCE = 10  # A reset may take this many times `env.step_timeout`.
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 5.0
_STDERR = 2


class StepTimeoutError(RunError):
    def __init__(self, index: int, seconds: float | None) -> None:
        super().__init__(f"timeout: env {index} hung for longer than env.step_timeout={seconds:g}.")
        self.index = index


def find_overdue(deadlines: Array) -> int | None:
    overdue = ((deadlines > 0) & (deadlines < time.monotonic())).nonzero()[0]
    return int(overdue[0]) if len(overdue) else None


class Watchdog:
    """Ends a step that hangs in this process, by raising inside it.

    Native code that never returns to Python cannot be raised in. For that case the watchdog keeps
    postponing a timer that prints every thread's stack and exits, and lets it run out.
    """

    def __init__(self) -> None:
        self._watched: dict[range, tuple[Array, float]] = {}
        self._timeout: StepTimeoutError | None = None

    def watch(self, indices: range, deadlines: Array, seconds: float) -> None:
        self._watched[indices] = (deadlines, seconds)
        self._postpone_exit()  # A native hang may start before the patrol's first turn.
        if len(self._watched) > 1:
            return
        self._can_raise = threading.current_thread() is threading.main_thread()
        if self._can_raise:
            self._previous_handler = signal.signal(signal.SIGALRM, self._raise)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._patrol, daemon=True)
        self._thread.start()

    def forget(self, indices: range) -> None:
        if self._watched.pop(indices, None) is None or self._watched:
            return
        self._done.set()
        self._thread.join()
        faulthandler.cancel_dump_traceback_later()
        if self._can_raise:
            signal.signal(signal.SIGALRM, self._previous_handler)

    def _patrol(self) -> None:
        while not self._done.wait(_TICK_SECONDS):
            self._postpone_exit()
            for indices, (deadlines, seconds) in dict(self._watched).items():
                if (slot := find_overdue(deadlines)) is not None:
                    self._timeout = StepTimeoutError(indices[slot], seconds)
                    if self._can_raise:
                        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGALRM)
                    return

    def _postpone_exit(self) -> None:
        longest = max((seconds for _, seconds in list(self._watched.values())), default=0)
        patience = RESET_PATIENCE * longest + _GRACE_SECONDS
        faulthandler.dump_traceback_later(patience, file=_STDERR, exit=True)

    def _raise(self, number: int, frame: FrameType | None) -> None:
        if self._timeout:
            faulthandler.cancel_dump_traceback_later()
            self._timeout.add_note(
                f"It was at:\n{''.join(traceback.format_stack(frame, 3))}".rstrip()
            )
            raise self._timeout


# A process has one alarm signal and one fault timer, so it has one watchdog.
WATCHDOG = Watchdog()
