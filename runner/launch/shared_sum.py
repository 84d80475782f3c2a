"""Sums over the ranks of one host, through a window of shared memory.

MPI's own reduction takes several rounds, and in each a rank waits for one partner. With more ranks
than cores that partner is often not running. Here any rank can do its part whenever it has a core.
"""

import os
from collections.abc import Callable

import numpy as np
from mpi4py import MPI

from ...contracts import Array, shard
from .semaphores import Bells

_PIECE_BYTES = 2**20
_COUNTER_BYTES = 128  # Each rank's counter has a cache line of its own.


class SharedSum:
    """The ranks must meet in a barrier between making this and first calling it."""

    def __init__(self, world: MPI.Intracomm, wait: Callable[..., None]) -> None:
        self._rank, self._size, self._wait = world.rank, world.size, wait
        counters, rows = world.size * _COUNTER_BYTES, (world.size + 1) * _PIECE_BYTES
        self._window = MPI.Win.Allocate_shared(0 if world.rank else counters + rows, comm=world)
        self._window.Lock_all(MPI.MODE_NOCHECK)
        memory = np.asarray(self._window.Shared_query(0)[0], np.uint8)
        self._arrivals = memory[:counters].view(np.int64)[:: _COUNTER_BYTES // 8]
        # A row for each rank's values, and one for their sum.
        self._rows = memory[counters : counters + rows].reshape(world.size + 1, -1)
        self._arrivals[world.rank] = self._meetings = 0
        # Where ranks share cores, even looking now and then takes time from those that work.
        self._bells = None
        if Bells.are_available and world.size > _cores_of(world):
            places = memory[:counters].reshape(world.size, -1)[:, _COUNTER_BYTES // 2 :]
            self._bells = Bells(places, world.rank)
        self._window.Sync()

    def __call__(self, values: Array) -> None:
        flat, rows = values.reshape(-1), self._rows.view(values.dtype)
        for start in range(0, len(flat), rows.shape[1]):
            piece = flat[start : start + rows.shape[1]]
            rows[self._rank, : len(piece)] = piece
            self._meet()
            own = shard(range(len(piece)), self._rank, self._size)
            np.add.reduce(rows[:-1, own.start : own.stop], out=rows[-1, own.start : own.stop])
            self._meet()
            piece[:] = rows[-1, : len(piece)]

    def _meet(self) -> None:
        self._meetings += 1
        self._window.Sync()  # A memory barrier, for processors that reorder stores.
        self._arrivals[self._rank] = self._meetings
        self._window.Sync()
        if not self._all_are_here():
            self._wait(self._all_are_here, self._bells and self._bells.sleep)
        elif self._bells:
            self._bells.ring()
        self._window.Sync()

    def _all_are_here(self) -> bool:
        return bool(min(self._arrivals.tolist()) >= self._meetings)


def _cores_of(world: MPI.Intracomm) -> int:
    return len(set().union(*world.allgather(os.sched_getaffinity(0))))
