"""Lets a rank sleep until another wakes it, through semaphores in shared memory."""

import ctypes
import sys
import time

from ...contracts import Array

_libc = ctypes.CDLL(None)


class Semaphores:
    """`slots` has a row of at least 32 shared bytes for each rank."""

    # macOS has no semaphores without a name.
    are_available = sys.platform == "linux"

    def __init__(self, slots: Array, rank: int) -> None:
        self._others = [ctypes.c_void_p(each.ctypes.data) for each in slots]
        self._own = self._others.pop(rank)
        _libc.sem_init(self._own, 1, 0)

    def post_to_others(self) -> None:
        for semaphore in self._others:
            _libc.sem_post(semaphore)

    def wait(self, seconds: float) -> None:
        """The wait may end early, for a post that came when this rank was awake."""
        until = divmod(time.time_ns() + int(seconds * 1e9), 10**9)
        _libc.sem_timedwait(self._own, (ctypes.c_long * 2)(*until))
