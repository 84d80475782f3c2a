"""A rank's envs behind one interface, wherever and however they are stepped."""

import dataclasses
import logging
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..contracts import Array, Episode, EpisodeStart, RunError, State, Step
from .buffers import Buffers
from .group import Endings, Group, GroupSpec, History
from .journal import Journal
from .pool import EnvsLostError, WorkerPool
from .watchdog import WATCHDOG
from .worker import make_group

log = logging.getLogger(__name__)

_RESTARTED = "Env %d passed env.step_timeout: restarted, its episode truncated."
_FEW_NUMBERS = 64  # Python adds up this many before NumPy has started.


class VectorEnvs:
    """Implements `Envs`. It keeps the episodes' scores and histories, and refuses NaN."""

    def __init__(self, spec: GroupSpec, workers: int = 0) -> None:
        self._config = spec.config
        self._group: Group
        if workers:
            self._group = pool = WorkerPool(spec, workers)
            self._buffers = pool.buffers
        else:
            self._group = group = make_group(spec)
            self._buffers = Buffers.allocate(group.spaces, len(spec.indices))
            group.attach(self._buffers)
            if spec.config.step_timeout:
                WATCHDOG.watch(spec.indices, self._buffers.deadline, spec.config.step_timeout)
        self.indices = spec.indices
        self.spaces = self._group.spaces
        self.may_idle = self._group.may_idle
        self.can_pause = not spec.config.batched
        self.latest: Step = self._buffers
        self.restarts = 0
        self._buffers.raw_return[:] = math.nan

        self._may_restart = bool(workers) and spec.config.on_timeout == "restart"
        self._journal = Journal(self._buffers.action)
        self._scores = np.zeros(len(self.indices))
        self._began = [0] * len(self.indices)
        self._games_going_on: set[int] = set()
        self._floats = _floats_in(self._buffers.observation, "observation")
        self._totals = [_total_of(each) for each in (self._buffers.reward, *self._floats.values())]

    def reset(self, starts: Mapping[int, EpisodeStart]) -> None:
        for index, carried in self._group.reset(starts).items():
            slot = index - self.indices.start
            self._journal.open(slot, carried, starts[index])
            if index not in self._games_going_on:
                self._scores[slot], self._buffers.raw_return[slot] = 0, math.nan
                self._began[slot] = self._journal.clock + int(self._buffers.idle[slot])
        self._games_going_on.difference_update(starts)
        self._refuse_nonfinite("reset")

    def set_goal(self, index: int, goal: Array) -> None:
        self._group.set_goals({index: goal})
        self._journal.set_goal(index - self.indices.start, goal.copy())

    def step(
        self, actions: Array, only: Collection[int] | None = None
    ) -> dict[int, Episode | None]:
        out = self._buffers
        out.action[...] = actions
        if only is not None:
            out.reward[:] = 0
        endings = self._step_or_restart(only) if self._may_restart else self._group.step(only)
        self._journal.record(out.action)
        self._scores += out.reward
        for total in self._totals:
            if not math.isfinite(total()):
                self._refuse_nonfinite("step")
        return {i: self._close_episode(i, info) for i, info in endings.items()} if endings else {}

    def infos(self) -> list[dict[str, Array]]:
        return list(self._group.infos().values())

    def so_far(self, index: int) -> Episode:
        slot = index - self.indices.start
        raw = self._buffers.raw_return[slot]
        score = self._scores[slot] if math.isnan(raw) else raw
        return Episode(float(score), self._journal.clock - self._began[slot], {})

    def call(self, name: str, *args: Any, **kwargs: Any) -> list[Any]:
        return list(self._group.call(name, *args, **kwargs).values())

    def call_one(self, index: int, name: str, *args: Any, **kwargs: Any) -> Any:
        return self._group.call_each({index: (name, args, kwargs)})[index]

    def state_dict(self) -> dict[int, State]:
        snapshots = self._group.snapshot()
        states = {}
        for index, history in self._histories(self.indices).items():
            slot = index - self.indices.start
            states[index] = {
                "carried": snapshots.get(index, history.carried),
                "start": dataclasses.asdict(history.start),
                "actions": history.actions,
                "observation": self._buffers.observation[slot, ...].copy(),
                "score": float(self._scores[slot]),
                "length": self._journal.clock - self._began[slot],
            }
        return states

    def load_state_dict(self, states: Mapping[int, State]) -> set[int]:
        histories = {
            index: History(state["carried"], EpisodeStart(**state["start"]), state["actions"])
            for index, state in states.items()
        }
        exact = self._replay(histories, {i: state["observation"] for i, state in states.items()})
        for index in exact:
            slot = index - self.indices.start
            self._journal.adopt(slot, histories[index])
            self._scores[slot] = states[index]["score"]
            self._began[slot] = self._journal.clock - states[index]["length"]
        return exact

    def close(self) -> None:
        if not isinstance(self._group, WorkerPool):
            WATCHDOG.forget(self.indices)
        self._group.close()

    def _close_episode(self, index: int, info: dict[str, float]) -> Episode | None:
        if info.pop("game_goes_on", False):
            self._games_going_on.add(index)
            return None
        counted = self.so_far(index)
        return Episode(counted.score, counted.length, info)

    def _refuse_nonfinite(self, call: str) -> None:
        checked = {"reward": self._buffers.reward} if call == "step" else {}
        for name, values in (checked | self._floats).items():
            if not (finite := np.isfinite(values)).all():
                slot, *element = where = np.argwhere(~finite)[0].tolist()
                raise RunError(
                    f"env {self.indices[slot]} ({self._config.label}) gave a non-finite "
                    f"{name}{element or ''}, {values[tuple(where)]}, in {call}() at step "
                    f"{self._journal.clock - self._began[slot]} of its episode."
                )

    def _histories(self, indices: Iterable[int]) -> dict[int, History]:
        found = {index: self._journal.history(index - self.indices.start) for index in indices}
        return {index: history for index, history in found.items() if history}

    def _replay(self, histories: Mapping[int, History], expected: Mapping[int, Array]) -> set[int]:
        if not self._config.replay_on_resume:
            return set()
        first, observation = self.indices.start, self._buffers.observation
        return {
            index
            for index, lasted in self._group.replay(histories).items()
            if lasted and np.array_equal(observation[index - first], expected[index])
        }

    def _step_or_restart(self, only: Collection[int] | None) -> Endings:
        out, first = self._buffers, self.indices.start
        before, actions = out.observation.copy(), out.action.copy()
        endings: Endings = {}
        cut: set[int] = set()
        while only is None or only:
            try:
                endings |= self._group.step(only)
                break
            except EnvsLostError as loss:
                hung, endings = loss.hung, endings | loss.endings
                lost = loss.lost if only is None else loss.lost.intersection(only)
            for index in sorted(hung):
                log.warning(_RESTARTED, index)
            self.restarts += len(hung)
            # The other envs of that worker went down with it, and are brought back as on a resume.
            only = self._replay(self._histories(lost - hung), dict(enumerate(before, first)))
            out.action[:] = actions
            cut |= lost - only
        for index in cut:
            slot = index - first
            out.observation[slot], out.reward[slot] = before[slot], 0
            out.terminated[slot], out.truncated[slot] = False, True
            endings[index] = {}
        return dict(sorted(endings.items()))


def _floats_in(array: Array, name: str) -> dict[str, Array]:
    """Views of the parts that could hold a NaN, each under a name for a message."""
    parts = [_floats_in(array[key], f"{name}[{key!r}]") for key in array.dtype.names or ()]
    own = {name: array} if array.dtype.kind == "f" else {}
    return own | {label: values for part in parts for label, values in part.items()}


def _total_of(values: Array) -> Callable[[], Any]:
    """Gives one cheap number that is not finite if one of the values is not."""
    if values.size <= _FEW_NUMBERS and values.flags.c_contiguous and values.dtype.char in "fd":
        return partial(sum, values.reshape(-1).data)
    return partial(np.vdot, values, values)
