"""Joins an MPI world that `mpiexec` or `srun` has started."""

from __future__ import annotations

import contextlib
import logging
import os
import socket
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from ...common.processes import let_threads_spin
from ...common.tasks import mpiexec_size, srun_offers_mpi, srun_tasks
from ...contracts import ConfigError, T
from ..messages import exits_as_failures, say, show_log
from .signals import StopRequest

if TYPE_CHECKING:
    from ..storage.run_folder import RunFolder
    from .mpi_communicator import MpiCommunicator

# Rank 0 prints this before the cause. mpiexec may then wait for the lost host without end.
HOST_LOST = "The job ends, as "

# The ranks that the user's own `mpiexec` or `srun` started, if any.
World: TypeAlias = "MpiCommunicator | None"


def announced_size() -> int | None:
    """How many ranks the environment says this process is one of, if it is one."""
    # A single Slurm task is an allocation to start ranks in, and no world to join.
    if (tasks := srun_tasks()) > 1:
        return tasks if srun_offers_mpi() else None
    return mpiexec_size()


def join(expected_size: int) -> MpiCommunicator:
    if "OMPI_COMM_WORLD_SIZE" in os.environ and "MPI4PY_LIBMPI" not in os.environ:
        os.environ.setdefault("MPI4PY_MPIABI", "openmpi")  # Or mpi4py would load the MPICH wheel.
    if os.environ.get("MPI4PY_MPIABI") != "openmpi":
        # MPICH has its own way within a host. UCX's would fill 4 MB of /dev/shm for each rank.
        os.environ.setdefault("UCX_TLS", "^posix")
    from .mpi_communicator import MpiCommunicator

    ranks = MpiCommunicator()
    if ranks.size != expected_size:
        raise _split_world(expected_size, ranks.size)
    show_log()
    if ranks.rank:
        logging.getLogger("drillbook").setLevel(logging.WARNING)
    return ranks


def _split_world(expected_size: int, size: int) -> ConfigError:
    problem = f"{expected_size} ranks were started, but this one is in an MPI world of {size}"
    if srun_tasks() > 1:
        return ConfigError(
            f"{problem}: the library that mpi4py loaded does not speak srun's protocol. pip's "
            "MPICH needs `srun --mpi=pmi2`, and Open MPI `--mpi=pmix` with MPI4PY_MPIABI=openmpi.",
            "launcher",
        )
    return ConfigError(
        f"{problem}: mpiexec and the library that mpi4py loaded come from different MPI builds. "
        "Use the mpiexec beside this Python, or set MPI4PY_LIBMPI to the library of yours.",
        "launcher.mpiexec",
    )


def train_together(
    folder: RunFolder, ranks: MpiCommunicator, stop_signal: Callable[[], int]
) -> None:
    """If any rank fails, the whole world ends."""
    try:
        from ..training.session import train_rank

        with _watch_over_hosts(folder, ranks):
            train_rank(folder, ranks, stop_signal, ranks.local_rank, ranks.announce_failure)
    except BaseException as error:
        with contextlib.suppress(Exception):
            ranks.announce_failure(error)
        ranks.abort()


def _watch_over_hosts(
    folder: RunFolder, ranks: MpiCommunicator
) -> contextlib.AbstractContextManager[None]:
    from ..config.validation import validate
    from ..training.pending_resume import PendingResume
    from .host_watch import watching_hosts

    def end(cause: str) -> NoReturn:
        if ranks.rank == 0:
            folder.record_failure(cause)
            say(f"{HOST_LOST}{cause}")
        os._exit(1)

    places = enumerate(ranks.gather((socket.gethostname(), ranks.local_rank)))
    hosts, timeout = {rank: name for rank, (name, local_rank) in places if not local_rank}, None
    if len(hosts) > 1:  # Only rank 0 knows.
        pending = PendingResume.proposed(folder)
        document = pending.document if pending else folder.read_config()
        timeout = validate(document).launcher.host_timeout
    hosts, timeout = ranks.broadcast((hosts, timeout))
    return watching_hosts(hosts, timeout, end) if timeout else contextlib.nullcontext()


def in_world(lead: Callable[[World], T]) -> T:
    """Run a command: as it is, or on rank 0 of a joined world, whose other ranks follow orders."""
    let_threads_spin(False)  # A user's algorithm imports torch before its config is read.
    size = announced_size()
    if size is None:
        with exits_as_failures():
            return lead(None)
    ranks = join(size)
    if ranks.rank:
        result: T = _follow(ranks)
        return result
    try:
        with exits_as_failures():
            result = lead(ranks)
    except BaseException as error:
        ranks.broadcast(SystemExit(2 if isinstance(error, ConfigError) else 1))
        raise
    return ranks.broadcast(result)


def _follow(ranks: MpiCommunicator) -> Any:
    """An order is a folder with its spin and import path, an exit, or the command's result."""
    stop = StopRequest()
    with stop.listening():
        while isinstance(order := ranks.broadcast(None), tuple):
            folder, spin, sys.path[:] = order
            let_threads_spin(spin)
            train_together(folder, ranks, lambda: stop.signal)
    if isinstance(order, SystemExit):
        raise order
    return order
