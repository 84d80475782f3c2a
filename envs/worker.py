"""The program of an env worker: it makes a group of envs and runs the methods it is sent."""

import contextlib
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

from ..common.processes import (
    STOP_SIGNALS,
    collect_garbage_rarely,
    die_with_parent,
    forgiving_output,
)
from ..contracts import ConfigError, RunError
from .batched import BatchedGroup
from .buffers import Buffers
from .group import EnvGroup, GroupSpec
from .randomness import SeedTorchOnImport


def make_group(spec: GroupSpec) -> EnvGroup | BatchedGroup:
    return BatchedGroup(spec) if spec.config.batched else EnvGroup(spec)


def _serve(connection: "Connection[Any, Any]", memory: int) -> None:
    spec, all_indices = connection.recv()
    with contextlib.closing(make_group(spec)) as group:
        first = spec.indices.start - all_indices.start
        buffers = Buffers.allocate(group.spaces, len(all_indices), memory)
        group.attach(buffers.rows(first, first + len(spec.indices)))
        connection.send((group.spaces, group.has_autoreset_steps))
        while request := connection.recv():
            method, args, kwargs = request
            connection.send(getattr(group, method)(*args, **kwargs))


def main() -> None:
    die_with_parent()
    collect_garbage_rarely()
    sys.meta_path.insert(0, SeedTorchOnImport())
    for number in STOP_SIGNALS:
        # A scheduler signals every process, and the learner needs its envs until it has saved.
        signal.signal(number, lambda *_: None)
    connection: Connection[Any, Any] = Connection(int(sys.argv[1]))
    try:
        with forgiving_output():
            _serve(connection, int(sys.argv[2]))
    except Exception as error:
        failure = RunError(f"an env raised in its worker:\n{traceback.format_exc().rstrip()}")
        with contextlib.suppress(OSError):  # The parent may be gone.
            connection.send(error if type(error) in (ConfigError, RunError) else failure)


if __name__ == "__main__":
    main()
