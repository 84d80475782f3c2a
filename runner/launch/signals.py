"""Turns SIGINT, SIGTERM, SIGHUP and SIGUSR1 into a request to stop."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

from ...common.processes import STOP_SIGNALS
from ..messages import in_ipython
from .supervisor import RELAYED_SIGINT, is_new_interrupt, note_end


class StopRequest:
    def __init__(self) -> None:
        self.signal = 0

    @contextlib.contextmanager
    def listening(
        self,
        on_first: Callable[[int], None] | None = None,
        on_second: Callable[[], None] | None = None,
    ) -> Iterator[None]:
        """With `on_second`, a further Ctrl-C calls it and ends the process or the cell at once."""

        def handle(number: int, frame: FrameType | None) -> None:
            if number in (signal.SIGINT, RELAYED_SIGINT):
                if not is_new_interrupt(number):
                    return
                number = signal.SIGINT
            if not self.signal:
                self.signal = number
                if on_first:
                    on_first(number)
            elif number == signal.SIGINT and on_second:
                try:
                    on_second()
                finally:
                    if in_ipython():
                        raise KeyboardInterrupt
                    note_end(128 + number)
                    os._exit(128 + number)

        numbers = {*STOP_SIGNALS, RELAYED_SIGINT}
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # As under `nohup`.
            numbers.remove(signal.SIGHUP)
        if threading.current_thread() is not threading.main_thread():  # It can have no handlers.
            numbers.clear()
        previous = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
