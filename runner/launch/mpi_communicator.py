"""The communicator over mpi4py. Importing this module initialises MPI."""

import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from mpi4py import MPI

from ...common.allocation import cpu_quotas
from ...contracts import Array, RunError, T
from ..messages import describe_failure
from .shared_sum import SharedSum

_DATA, _FAILURE = 1, 2  # Message tags.
_CHUNK_BYTES = 2**20  # A sum takes so much shared memory for each rank.
_EAGER_SECONDS = 0.002
_LONGEST_NAP = 0.002
_LONGEST_SLEEP = 0.1  # Rank 0 must still learn of a failure.
_SECONDS_FOR_RANK_0 = 4.0


class _OtherRankError(RunError):
    """Raised on rank 0, with the text of another rank's failure."""


def _unlink_shared_memory() -> None:
    """MPICH's would stay behind after a kill. Once every rank has it open, it needs no name."""
    if (maps := Path("/proc/self/maps")).exists():
        for name in set(re.findall(rb"/dev/shm/mpich_\w+", maps.read_bytes())):
            Path(name.decode()).unlink(missing_ok=True)


def _cores_of(world: MPI.Intracomm) -> int:
    if not hasattr(os, "sched_getaffinity"):  # As on macOS.
        return os.cpu_count() or 1
    cores = len(set().union(*world.allgather(os.sched_getaffinity(0))))
    return int(min(world.allgather(min([cores, *cpu_quotas()]))))


class MpiCommunicator:
    """MPI's own waits spin at full speed, so every call here is non-blocking and polled."""

    def __init__(self) -> None:
        self._world = MPI.COMM_WORLD
        self.rank, self.size = self._world.rank, self._world.size
        self.waited = 0.0
        self._has_failed = False
        self._wait(self._world.Ibarrier().Test)  # The next calls block, so all must be there.
        host = self._world.Split_type(MPI.COMM_TYPE_SHARED)
        self.local_rank = host.rank
        self._shared_sum: SharedSum | None = None
        self._leaders_sum: SharedSum | None = None
        self._leaders = self.size
        if host.size == self.size:
            self._share_memory()
        self.shares_cores = self._leaders < self.size
        self._wait(self._world.Ibarrier().Test)
        _unlink_shared_memory()

    def sum(self, values: Array) -> Array:
        if self._shared_sum:
            self._shared_sum(values)
        else:
            self._wait(self._world.Iallreduce(MPI.IN_PLACE, values).Test)
        return values

    def sum_over_leaders(self, values: Array) -> None:
        assert self._leaders_sum
        self._leaders_sum(values)

    def gather_at_leader(self, value: T) -> list[T]:
        return self._gather(value, self._leaders)

    def gather(self, value: T) -> list[T]:
        return self._gather(value, 1)

    def scatter(self, values: Sequence[T]) -> T:
        if self.rank:
            received: T = self._receive(0)
            return received
        requests = [self._world.isend(values[to], to, _DATA) for to in range(1, self.size)]
        self._wait(lambda: MPI.Request.Testall(requests))
        return values[0]

    def broadcast(self, value: T) -> T:
        return self.scatter([value] * self.size)

    def announce_failure(self, error: BaseException) -> None:
        """Has the job's first failure told once. It returns on rank 0 only."""
        if self._has_failed:
            return
        self._has_failed = True
        text = describe_failure(error)
        if not isinstance(error, _OtherRankError):
            text = f"Rank {self.rank} failed: {text}"
        if self.rank == 0:
            print(text, file=sys.stderr, flush=True)
            self._notices = [self._world.isend(None, to, _FAILURE) for to in range(1, self.size)]
            return
        # Rank 0 reads this in its next wait, and records the failure. If it is busy for too long,
        # the lowest failed rank speaks up.
        self._notices = [self._world.isend(text, 0, _FAILURE)]
        deadline = time.monotonic() + _SECONDS_FOR_RANK_0 + 0.25 * min(self.rank, 12)
        while time.monotonic() < deadline:
            time.sleep(0.02)
            if self._world.iprobe(0, _FAILURE):
                time.sleep(30)  # Rank 0 has told of it, and ends the job when it has tidied up.
                self.abort()
        print(text, file=sys.stderr, flush=True)
        self.abort()

    def abort(self) -> NoReturn:
        time.sleep(0.1)  # For `mpiexec` to pass on what was printed.
        self._world.Abort(1)
        os._exit(1)

    def _share_memory(self) -> None:
        world = self._world
        self._leaders = min(_cores_of(world), self.size)
        is_crowded = self._leaders < self.size
        self._shared_sum = SharedSum(world, self._wait, _CHUNK_BYTES, sleeps=is_crowded)
        if is_crowded and self.rank < self._leaders:
            leaders = world.Create_group(world.group.Incl(range(self._leaders)))
            self._leaders_sum = SharedSum(leaders, self._wait, _CHUNK_BYTES // 4, sleeps=False)

    def _gather(self, value: T, receivers: int) -> list[T]:
        """The first ranks receive, and take the others in turns."""
        if self.rank >= receivers:
            self._wait(self._world.isend(value, self.rank % receivers, _DATA).Test)
            return []
        return [value, *map(self._receive, range(self.rank + receivers, self.size, receivers))]

    def _receive(self, source: int) -> Any:
        self._wait(lambda: self._world.iprobe(source, _DATA))
        request = self._world.mprobe(source, _DATA).irecv()
        self._wait(request.Get_status)
        return request.wait()

    def _wait(
        self, is_done: Callable[[], bool], sleep_until_woken: Callable[[float], None] | None = None
    ) -> None:
        """Stay alert for a moment, offering the core to others, and then nap."""
        began = time.perf_counter()
        while not is_done():
            elapsed = time.perf_counter() - began
            if elapsed < _EAGER_SECONDS and not sleep_until_woken:
                os.sched_yield()
                continue
            if self.rank == 0 and self._world.iprobe(MPI.ANY_SOURCE, _FAILURE):
                raise _OtherRankError(self._world.recv(tag=_FAILURE))
            if sleep_until_woken:
                sleep_until_woken(_LONGEST_SLEEP)
            else:
                time.sleep(min(elapsed / 20, _LONGEST_NAP))
        self.waited += time.perf_counter() - began
