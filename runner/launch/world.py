"""Joins an MPI world that `mpiexec` or `srun` has started."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from ...common.processes import let_threads_spin
from ...contracts import ConfigError, T
from ..messages import exits_as_failures, show_log
from .signals import StopRequest

if TYPE_CHECKING:
    from ..storage.run_folder import RunFolder
    from .mpi_communicator import MpiCommunicator

# The ranks that the user's own `mpiexec` or `srun` started, if any.
World: TypeAlias = "MpiCommunicator | None"


def announced_size() -> int | None:
    """How many ranks the environment says this process is one of, if it is one."""
    for name in ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"):
        if size := int(os.environ.get(name, 0)):
            # A single Slurm task is an allocation to start ranks in, and no world to join.
            return None if size == 1 and "SLURM_STEP_ID" in os.environ else size
    return None


def join(expected_size: int) -> MpiCommunicator:
    if "OMPI_COMM_WORLD_SIZE" in os.environ and "MPI4PY_LIBMPI" not in os.environ:
        os.environ.setdefault("MPI4PY_MPIABI", "openmpi")  # Or mpi4py would load the MPICH wheel.
    from .mpi_communicator import MpiCommunicator

    ranks = MpiCommunicator()
    if ranks.size != expected_size:
        raise ConfigError(
            f"{expected_size} ranks were started, but this one is in an MPI world of {ranks.size}: "
            "mpiexec and the library that mpi4py loaded come from different MPI builds. Use the "
            "mpiexec beside this Python, or set MPI4PY_LIBMPI to the library of yours.",
            "launcher.mpiexec",
        )
    show_log()
    if ranks.rank:
        logging.getLogger("drillbook").setLevel(logging.WARNING)
    return ranks


def train_together(
    folder: RunFolder, ranks: MpiCommunicator, stop_signal: Callable[[], int]
) -> None:
    """If any rank fails, the whole world ends."""
    try:
        from ..training.session import train_rank

        train_rank(folder, ranks, stop_signal, ranks.local_rank, ranks.announce_failure)
    except BaseException as error:
        with contextlib.suppress(Exception):
            ranks.announce_failure(error)
        ranks.abort()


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
