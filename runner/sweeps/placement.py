"""Where the jobs of a sweep run, and the plain case: processes on this machine."""

from collections.abc import Sequence
from typing import Protocol

from ...contracts import ConfigError
from ..storage.sweep_folder import SweepFolder
from .job import JobProcess, Order, Task


class RefusedError(ConfigError):
    """A cluster would not take the first jobs, so none has started."""


class Running(Protocol):
    def poll(self) -> int | None:
        """The exit status, once the job has ended."""

    def ask_to_stop(self, number: int) -> None:
        """Have it save and end. This is called again and again until it has."""

    def end_at_once(self) -> None: ...


class Placement(Protocol):
    # Whether the jobs share this machine's budget of cores.
    is_local: bool

    def start(self, tasks: Sequence[Task]) -> Sequence[Running]: ...


class Processes:
    is_local = True

    def __init__(self, sweep: SweepFolder) -> None:
        self._sweep = sweep

    def start(self, tasks: Sequence[Task]) -> Sequence[Running]:
        return [JobProcess(self._sweep, Order.of(self._sweep, task)) for task in tasks]
