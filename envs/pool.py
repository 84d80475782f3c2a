"""Envs in worker processes, stepped over shared memory."""

import contextlib
import dataclasses
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping
from functools import partialmethod
from multiprocessing import Pipe
from typing import IO, Any

from ..common.processes import child_environment, describe_exit, python_command
from ..contracts import RunError, shard
from .alike import check_alike
from .buffers import Buffers
from .group import Endings, GroupSpec
from .watchdog import StepTimeoutError, find_overdue

_POLL_SECONDS = 0.1
_CLOSE_SECONDS = 2.0


class EnvsLostError(Exception):
    """A worker hung and was replaced. Its envs are new, and have not been reset."""

    def __init__(self, hung: set[int], lost: set[int], endings: Endings) -> None:
        self.hung, self.lost, self.endings = hung, lost, endings


class _Worker:
    def __init__(self, spec: GroupSpec, all_indices: range, memory: int) -> None:
        self.spec = spec
        self.connection, theirs = Pipe()
        descriptors = (theirs.fileno(), memory)
        self.process = subprocess.Popen(
            [*python_command(f"{__package__}.worker"), *map(str, descriptors)],
            pass_fds=descriptors,
            env=child_environment(threads=1),
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the learner.
        )
        theirs.close()
        self._poller = select.poll()
        self._poller.register(self.connection, select.POLLIN)
        self.send((spec, all_indices))

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # If it is dead, `receive` says why.
            self.connection.send(message)

    def is_ready(self, seconds: float) -> bool:
        return bool(self._poller.poll(1000 * seconds))

    def receive(self) -> Any:
        try:
            reply = self.connection.recv()
        except (EOFError, OSError):
            raise self.death() from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def death(self) -> RunError:
        indices, how = self.spec.indices, describe_exit(self.process.wait())
        return RunError(f"the env worker of envs {indices[0]} to {indices[-1]} {how}.")

    def kill(self) -> None:
        """End it, with any simulator that its envs have started."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.connection.close()


def _nameless_file() -> IO[bytes]:
    """It is gone with its last user. On Linux it is memory that /dev/shm's limit does not count."""
    if sys.platform == "linux":
        return os.fdopen(os.memfd_create("envs"), "r+b")
    return tempfile.TemporaryFile()


class WorkerPool:
    def __init__(self, spec: GroupSpec, workers: int) -> None:
        self._spec = spec
        self._memory = _nameless_file()
        shards = (shard(spec.indices, part, workers) for part in range(workers))
        self.shards = [indices for indices in shards if indices]
        self._workers = [self._start(indices) for indices in self.shards]
        # The workers that `start` has asked, by their connections' descriptors.
        self._started: dict[int, _Worker] = {}
        self._poller, self._next_patrol = select.poll(), 0.0
        try:
            made = {worker.spec.indices.start: worker.receive() for worker in self._workers}
            check_alike(spec.config, {index: spaces for index, (spaces, _) in made.items()})
        except BaseException:
            self.close()
            raise
        self.spaces, self.has_autoreset_steps = made[spec.indices.start]
        self.buffers = Buffers.allocate(self.spaces, len(spec.indices), self._memory.fileno())

    def step(self, only: Collection[int] | None = None) -> Endings:
        for worker in self._workers:
            own = None if only is None else [i for i in only if i in worker.spec.indices]
            worker.send(("step", (own,), {}))
        endings: Endings = {}
        hung: set[int] = set()
        lost: set[int] = set()
        for number, worker in enumerate(self._workers):
            try:
                endings |= self._await(worker)
            except StepTimeoutError as timeout:
                if self._spec.config.on_timeout != "restart":
                    raise
                hung.add(timeout.index)
                lost.update(worker.spec.indices)
                self._replace(number)
        if hung:
            raise EnvsLostError(hung, lost, endings)
        return endings

    def start(self, shard: range, method: str, *args: Any) -> None:
        """Have one worker run a method of its group, without waiting for it."""
        worker = self._workers[self.shards.index(shard)]
        worker.send((method, args, {}))
        self._started[worker.connection.fileno()] = worker
        self._poller.register(worker.connection, select.POLLIN)

    def answers(self) -> dict[range, Any]:
        """Of at least one of the workers that have been started."""
        events: list[tuple[int, int]] = []
        while not events:
            events = self._poller.poll(1000 * _POLL_SECONDS)
            if time.monotonic() > self._next_patrol:
                self._patrol(self._started.values())
                self._next_patrol = time.monotonic() + _POLL_SECONDS
        done = [self._started.pop(descriptor) for descriptor, _ in events]
        for worker in done:
            self._poller.unregister(worker.connection)
        return {worker.spec.indices: worker.receive() for worker in done}

    def close(self) -> None:
        for worker in self._workers:
            worker.send(None)
        deadline = time.monotonic() + _CLOSE_SECONDS
        for worker in self._workers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.process.wait(max(deadline - time.monotonic(), 0))
            worker.kill()
        self._memory.close()

    def _start(self, indices: range) -> _Worker:
        spec = dataclasses.replace(self._spec, indices=indices)
        return _Worker(spec, self._spec.indices, self._memory.fileno())

    def _replace(self, number: int) -> None:
        old = self._workers[number]
        old.kill()
        self._rows_of(old).deadline[:] = 0
        self._workers[number] = self._start(old.spec.indices)
        self._workers[number].receive()

    def _rows_of(self, worker: _Worker) -> Buffers:
        first = worker.spec.indices.start - self._spec.indices.start
        return self.buffers.rows(first, first + len(worker.spec.indices))

    def _ask_all(self, method: str, *args: Any, **kwargs: Any) -> dict[int, Any]:
        for worker in self._workers:
            worker.send((method, args, kwargs))
        return {key: value for each in self._workers for key, value in self._await(each).items()}

    def _ask_owners(self, method: str, by_index: Mapping[int, Any]) -> dict[int, Any]:
        asked = []
        for worker in self._workers:
            if own := {i: value for i, value in by_index.items() if i in worker.spec.indices}:
                worker.send((method, (own,), {}))
                asked.append(worker)
        return {key: value for each in asked for key, value in self._await(each).items()}

    # The methods of an `EnvGroup`. Those whose argument is by index go to the envs' own workers.
    reset = partialmethod(_ask_owners, "reset")
    set_goals = partialmethod(_ask_owners, "set_goals")
    replay = partialmethod(_ask_owners, "replay")
    load_states = partialmethod(_ask_owners, "load_states")
    call_each = partialmethod(_ask_owners, "call_each")
    outcomes_so_far = partialmethod(_ask_owners, "outcomes_so_far")
    infos = partialmethod(_ask_all, "infos")
    totals = partialmethod(_ask_all, "totals")
    snapshot = partialmethod(_ask_all, "snapshot")
    adopt = partialmethod(_ask_all, "adopt")
    call = partialmethod(_ask_all, "call")

    def _await(self, worker: _Worker) -> Any:
        while not worker.is_ready(_POLL_SECONDS):
            self._patrol([worker])
        return worker.receive()

    def _patrol(self, awaited: Iterable[_Worker]) -> None:
        for each in self._workers:  # A slow worker must not hide another's end.
            if each.process.poll() is not None:
                while each.is_ready(0):  # Its last words may be the env's traceback.
                    each.receive()
                raise each.death()
        for each in awaited:
            if (slot := find_overdue(self._rows_of(each).deadline)) is not None:
                raise StepTimeoutError(each.spec.indices[slot], self._spec.config.step_timeout)
