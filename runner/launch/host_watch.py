"""Ends a job one of whose hosts has gone silent. Importing this module initialises MPI.

`mpiexec` learns of a process that dies, but not of a host that loses its power or its link.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

import numpy as np
from mpi4py import MPI

_SECONDS_BETWEEN_CALLS = 1.0
_SECONDS_BETWEEN_LOOKS = 0.05


@contextlib.contextmanager
def watching_hosts(
    hosts: dict[int, str], timeout: float, on_loss: Callable[[str], NoReturn]
) -> Iterator[None]:
    """All ranks enter this. `hosts` has the name of each host, by its first rank."""
    channel = MPI.COMM_WORLD.Dup()
    roll_call = _RollCall(channel, hosts, timeout, on_loss)
    thread = threading.Thread(target=roll_call.repeat, daemon=True)
    thread.start()
    yield  # After a failure the world is aborted, and until then the others must hear from us.
    roll_call.is_done.set()
    thread.join()
    channel.Free()


class _RollCall:
    def __init__(
        self,
        channel: MPI.Intracomm,
        hosts: dict[int, str],
        timeout: float,
        on_loss: Callable[[str], NoReturn],
    ) -> None:
        self._channel, self._hosts, self._timeout, self._on_loss = channel, hosts, timeout, on_loss
        self.is_done = threading.Event()

    def repeat(self) -> None:
        """Each host tells rank 0 whether it is done, and hears whether all are."""
        channel, others = self._channel, [rank for rank in self._hosts if rank]
        all_done = np.array([channel.rank not in self._hosts])
        while not all_done[0]:
            own = np.array([self.is_done.wait(_SECONDS_BETWEEN_CALLS)])
            if channel.rank:
                self._await({0: channel.Isend(own, 0)})
                # Later than rank 0, whose word on a third host is to come first.
                self._await({0: channel.Irecv(all_done, 0)}, grace=2 * _SECONDS_BETWEEN_CALLS)
            else:
                answers = {rank: np.array([False]) for rank in others}
                self._await({rank: channel.Irecv(answers[rank], rank) for rank in others})
                all_done[0] = own[0] and all(answers.values())
                self._await({rank: channel.Isend(all_done, rank) for rank in others})

    def _await(self, requests: dict[int, MPI.Request], grace: float = 0) -> None:
        # Looks are counted, and not the clock, which runs on while a whole job is suspended.
        seconds = self._timeout + _SECONDS_BETWEEN_CALLS + grace
        for _ in range(int(seconds / _SECONDS_BETWEEN_LOOKS)):
            if not (requests := {rank: each for rank, each in requests.items() if not each.Test()}):
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        silent = ", ".join(self._hosts[rank] for rank in requests)
        self._on_loss(f"the host {silent} has not answered for {self._timeout:g} s.")
