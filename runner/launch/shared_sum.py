"""Sums over the ranks of one host, through a window of shared memory.

MPI's own reduction takes several rounds, and in each a rank waits for one partner. With more ranks
than cores that partner is often not running. Here any rank can do its part whenever it has a core.
"""

from collections.abc import Callable

import numpy as np
from mpi4py import MPI

from ...contracts import Array, shard
from .semaphores import Semaphores

_COUNTER_BYTES = 128  # Each rank's counter has a cache line of its own.
# Of all ranks together. For each to add them all up is then quicker than a second meeting.
_FEW_BYTES = 2**17


class SharedSum:
    """The ranks must meet in a barrier between making this and first calling it."""

    def __init__(
        self, world: MPI.Intracomm, wait: Callable[..., None], chunk_bytes: int, sleeps: bool
    ) -> None:
        self._rank, self._size, self._wait = world.rank, world.size, wait
        counters, rows = world.size * _COUNTER_BYTES, (world.size + 1) * chunk_bytes
        self._window = MPI.Win.Allocate_shared(
            0 if world.rank else counters + rows + 2 * _FEW_BYTES, comm=world
        )
        self._window.Lock_all(MPI.MODE_NOCHECK)
        memory = np.asarray(self._window.Shared_query(0)[0], np.uint8)
        self._arrivals = memory[:counters].view(np.int64)[:: _COUNTER_BYTES // 8]
        # A row for each rank's values, and one for their sum.
        self._rows = memory[counters : counters + rows].reshape(world.size + 1, -1)
        # Short sums take these in turns, as a slow rank may still be reading the one before.
        self._short = memory[counters + rows :][: 2 * _FEW_BYTES].reshape(2, -1)
        self._arrivals[world.rank] = self._barriers_reached = 0
        # Where ranks share cores, even looking now and then takes time from those that work.
        self._semaphores = None
        if Semaphores.are_available and sleeps:
            slots = memory[:counters].reshape(world.size, -1)[:, _COUNTER_BYTES // 2 :]
            self._semaphores = Semaphores(slots, world.rank)
        self._window.Sync()

    def __call__(self, values: Array) -> None:
        flat = values.reshape(-1)
        if (size := flat.nbytes * self._size) <= _FEW_BYTES:
            rows = self._short[self._barriers_reached % 2, :size].view(flat.dtype)
            rows = rows.reshape(self._size, len(flat))
            rows[self._rank] = flat
            self._barrier()
            np.add.reduce(rows, out=flat)
            return
        rows = self._rows.view(values.dtype)
        for start in range(0, len(flat), rows.shape[1]):
            chunk = flat[start : start + rows.shape[1]]
            rows[self._rank, : len(chunk)] = chunk
            self._barrier()
            own = shard(range(len(chunk)), self._rank, self._size)
            np.add.reduce(rows[:-1, own.start : own.stop], out=rows[-1, own.start : own.stop])
            self._barrier()
            chunk[:] = rows[-1, : len(chunk)]

    def _barrier(self) -> None:
        self._barriers_reached += 1
        self._window.Sync()  # A memory barrier, for processors that reorder stores.
        self._arrivals[self._rank] = self._barriers_reached
        self._window.Sync()
        if not self._all_have_arrived():
            self._wait(self._all_have_arrived, self._semaphores and self._semaphores.wait)
        elif self._semaphores:
            self._semaphores.post_to_others()
        self._window.Sync()

    def _all_have_arrived(self) -> bool:
        return bool(min(self._arrivals.tolist()) >= self._barriers_reached)
