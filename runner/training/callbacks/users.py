"""The callbacks that a config names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ....common.imports import bind_target
from ....contracts import Communicator, ConfigError, State, Target, keys_of
from .base import Callback, Run


@dataclass(frozen=True)
class Entry:
    path: str
    every: int
    create: Callable[[], Any]


def read_entry(target: Target) -> Entry:
    keys = keys_of(target)
    every = keys.pop("every", 0)
    if not isinstance(every, int | float) or every < 0:
        raise ConfigError(f"`every` is {every}. It should be a number of steps.", "callbacks")
    create = bind_target(keys, "callbacks")
    if not (isinstance(create.func, type) and issubclass(create.func, Callback)):
        raise ConfigError(f"{keys['_target_']} must subclass drillbook.Callback.", "callbacks")
    return Entry(keys["_target_"], int(every), create)


class UserCallbacks(Callback):
    """Runs them on rank 0, and tells the other ranks what they log and whether they finish."""

    def __init__(self, targets: list[Target], comm: Communicator) -> None:
        self._comm = comm
        self._entries = [read_entry(each) for each in targets] if comm.rank == 0 else []
        self._callbacks: list[Callback] = [entry.create() for entry in self._entries]

    def on_start(self, run: Run) -> None:
        for callback in self._callbacks:
            callback.on_start(run)
        self._tell_ranks(run)

    def on_iteration(self, run: Run) -> None:
        for entry, callback in zip(self._entries, self._callbacks, strict=True):
            if not entry.every or run.passed_multiple_of(entry.every):
                callback.on_iteration(run)
        self._tell_ranks(run)

    def on_finish(self, run: Run) -> None:
        for callback in self._callbacks:
            callback.on_finish(run)
        self._tell_ranks(run)

    def state_dict(self) -> State:
        return {name: callback.state_dict() for name, callback in self._by_name().items()}

    def load_state_dict(self, state: State) -> None:
        for name, callback in self._by_name().items():
            if name in state:
                callback.load_state_dict(state[name])

    def _tell_ranks(self, run: Run) -> None:
        run.progress.request, run.metrics = self._comm.broadcast(
            (run.progress.request, run.metrics)
        )

    def _by_name(self) -> dict[str, Callback]:
        """Named by class and not by position, so that a resume may add or drop one."""
        paths = [entry.path for entry in self._entries]
        names = [f"{path}#{paths[:position].count(path)}" for position, path in enumerate(paths)]
        return dict(zip(names, self._callbacks, strict=True))
