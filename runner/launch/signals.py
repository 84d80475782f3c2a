"""Turns SIGINT, SIGTERM and SIGUSR1 into a request to stop."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from ...envs.processes import STOP_SIGNALS


class StopRequest:
    def __init__(self) -> None:
        self.signal = 0

    @contextlib.contextmanager
    def listening(
        self,
        on_first: Callable[[int], None] | None = None,
        on_second: Callable[[], None] | None = None,
    ) -> Iterator[None]:
        """With `on_second`, a further Ctrl-C calls it and ends the process at once."""

        def handle(number: int, frame: FrameType | None) -> None:
            if not self.signal:
                self.signal = number
                if on_first:
                    on_first(number)
            elif number == signal.SIGINT and on_second:
                try:
                    on_second()
                finally:
                    os._exit(128 + number)

        # Only the main thread can have handlers.
        numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
