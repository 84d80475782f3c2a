"""The ranks of a host import torch once between them, and share the memory that it takes.

MPICH starts a process for each rank. The first does the imports and forks every rank, which takes
over the variables, the streams and the connection to MPICH of one such process. That process only
waits, and then ends as its rank did.
"""

import atexit
import contextlib
import fcntl
import gc
import json
import os
import signal
import socket
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from typing import IO, Any, NoReturn

from ...common.allocation import cpu_quotas
from ...common.processes import STOP_SIGNALS, die_with_parent

_FEWEST_RANKS = 3
_STREAMS = [0, 1, 2]


def continue_in_fork(import_all: Callable[[], None]) -> None:
    """Returns in the process that is to be the rank. Nothing may have started MPI or a thread."""
    count = int(os.environ.get("MPI_LOCALNRANKS", 0))
    if sys.platform != "linux" or count < _FEWEST_RANKS or "PMI_FD" not in os.environ:
        return
    with socket.socket(fileno=os.dup(int(os.environ["PMI_FD"]))) as to_mpich:
        # A name without a file, after the process that MPICH has on this host.
        address = f"\0drillbook-{os.stat('/proc/self/ns/pid').st_ino}-{_peer(to_mpich)[0]}"  # noqa: PTH116
    if int(os.environ["MPI_LOCALRANKID"]):
        _stand_in(address)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen(count)
        import_all()
        others = [_accept(server) for _ in range(count - 1)]
    gc.freeze()  # A collection would write to every page, and each rank would then have a copy.
    ranks: dict[int, socket.socket | None] = {}
    turns = tempfile.TemporaryFile()  # noqa: SIM115
    cores = max(min([os.cpu_count() or 1, *cpu_quotas()]), 1)
    for number, stand_in in enumerate((None, *others)):
        if not (pid := os.fork()):
            die_with_parent()
            atexit.register(_wait_for_a_turn_to_exit, turns, number % cores)
            if stand_in:
                _take_over_from(stand_in)
            for each in others:
                each.close()
            return
        ranks[pid] = stand_in
    _watch(ranks)


def _wait_for_a_turn_to_exit(turns: IO[bytes], core: int) -> None:
    """Python's teardown writes to the shared pages. All at once would double the memory."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized():
        mpi.Finalize()  # It waits for all ranks, so it cannot come last.
    fcntl.lockf(turns, fcntl.LOCK_EX, 1, core)  # Until this process has ended.


def _stand_in(address: str) -> NoReturn:
    with socket.socket(socket.AF_UNIX) as first:
        while first.connect_ex(address):
            time.sleep(0.02)
        if _peer(first)[1] != os.geteuid():
            sys.exit("Error: another user's process poses as this host's first rank.")
        socket.send_fds(first, [b"."], [*_STREAMS, int(os.environ["PMI_FD"])])
        first.sendall(json.dumps([dict(os.environ), [*os.sched_getaffinity(0)]]).encode())
        first.shutdown(socket.SHUT_WR)
        _end_as(int(first.recv(16) or 1))


def _accept(server: socket.socket) -> socket.socket:
    while _peer(connection := server.accept()[0])[1] != os.geteuid():
        connection.close()
    return connection


def _peer(connection: socket.socket) -> tuple[Any, ...]:
    """Its process, user and group."""
    return struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))


def _take_over_from(stand_in: socket.socket) -> None:
    own = [*_STREAMS, int(os.environ["PMI_FD"])]
    for given, place in zip(socket.recv_fds(stand_in, 1, len(own))[1], own, strict=True):
        os.dup2(given, place)
        os.close(given)
    with stand_in.makefile("rb") as message:
        variables, cores = json.load(message)
    os.environ.update(variables, PMI_FD=str(own[-1]))
    os.sched_setaffinity(0, cores)


def _watch(ranks: dict[int, socket.socket | None]) -> NoReturn:
    """`ranks` has the stand-in of each by its process id, with None for this process."""

    def pass_on(number: int, _: object) -> None:
        for pid in [*ranks][:1]:  # Any rank's signal stops them all.
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    while ranks:
        pid, status = os.wait()
        if pid not in ranks:
            continue
        if code := os.waitstatus_to_exitcode(status):  # As MPICH tells of a process that it knows.
            print(f"=   PID {pid} RUNNING AT {socket.gethostname()}, EXIT CODE: {abs(code)}")
        if stand_in := ranks.pop(pid):
            with contextlib.suppress(OSError):
                stand_in.sendall(str(code).encode())
        elif code:
            _end_as(code)
        else:
            os.close(int(os.environ["PMI_FD"]))  # If the rank left too early, MPICH now sees it.
    _end_as(0)


def _end_as(code: int) -> NoReturn:
    """A negative code is a signal."""
    sys.stdout.flush()
    if code < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
