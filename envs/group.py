"""Several envs, stepped one after another in this process."""

import copy
import random
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..contracts import Array, EpisodeStart, RunError, Spaces, State, from_records, to_record
from .array_env import ArrayEnv, Steppable, join
from .buffers import Buffers
from .config import EnvConfig
from .factory import make_env, spaces_of
from .watchdog import RESET_PATIENCE

# The envs whose episodes ended, each with the numbers that are wanted from its last `info`.
Endings = dict[int, dict[str, float]]
# The name of an env's method or attribute, and the method's arguments.
Call = tuple[str, tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class GroupSpec:
    """All that is needed to make some envs, here or in a worker."""

    config: EnvConfig
    indices: range
    seed: int
    info_keys: tuple[str, ...] = ()

    def pick(self, info: Mapping[str, Any]) -> dict[str, float]:
        numbers = {}
        for key in ("game_goes_on", "is_success", "success", *self.info_keys):
            if (value := info.get(key)) is None:
                continue
            if np.asarray(value).dtype.kind in "biuf":
                numbers[key] = float(np.mean(value))
            elif key in self.info_keys:
                raise RunError(f"log.info: info[{key!r}] is {value!r}, which is not a number.")
        return numbers


@dataclass(frozen=True)
class History:
    """How to get an env to where it is: its state before the reset, the reset, the actions."""

    carried: State | None
    start: EpisodeStart
    actions: Array


class Group(Protocol):
    """Envs that read their actions from `Buffers` and write their results there."""

    spaces: Spaces
    may_idle: bool

    def reset(self, starts: Mapping[int, EpisodeStart]) -> dict[int, State | None]:
        """Reset some envs, and return the state that each carried into its reset."""

    def set_goals(self, goals: Mapping[int, Array]) -> dict[int, None]: ...

    def step(self, only: Collection[int] | None = None) -> Endings: ...

    def infos(self) -> dict[int, dict[str, Array]]: ...

    def snapshot(self) -> dict[int, State]:
        """The present state of envs that cannot be replayed."""

    def replay(self, histories: Mapping[int, History]) -> dict[int, bool]:
        """Repeat histories, and tell for each whether the episode lasted to its end."""

    def call(self, name: str, *args: Any, **kwargs: Any) -> dict[int, Any]: ...

    def call_each(self, calls: Mapping[int, Call]) -> dict[int, Any]: ...

    def close(self) -> None: ...


def seed_globals(seed: int) -> None:
    """For envs that draw from `random` or `np.random` rather than from their own generator."""
    random.seed(seed)
    np.random.seed(seed)


def numbers_in(info: Mapping[str, Any]) -> dict[str, Array]:
    kinds = (int, float, np.generic, np.ndarray)
    found = {key: np.array(each) for key, each in info.items() if isinstance(each, kinds)}
    return {key: each for key, each in found.items() if each.dtype.kind in "biuf"}


class EnvGroup:
    may_idle = False

    def __init__(self, spec: GroupSpec) -> None:
        self._spec = spec
        self._first = spec.indices.start
        self._timeout = spec.config.step_timeout
        self._envs: list[Any] = []
        for index in spec.indices:
            seed_globals(spec.seed + index)
            self._envs.append(make_env(spec.config, index))
        self.spaces = spaces_of(self._envs[0])
        self._infos: list[dict[str, Any]] = [{} for _ in self._envs]
        first, are_alike = self._envs[0], not spec.config.per_env
        is_joinable = isinstance(first, ArrayEnv) and are_alike and not self._timeout
        self._worlds: Steppable | None = join(self._envs) if is_joinable else None

    def attach(self, buffers: Buffers) -> None:
        self._buffers, self._layout = buffers, buffers.observation.dtype

    def reset(self, starts: Mapping[int, EpisodeStart]) -> dict[int, State | None]:
        carried = {}
        for index, start in starts.items():
            slot = index - self._first
            env = self._envs[slot]
            get_state = getattr(env.unwrapped, "state_dict", None)
            carried[index] = copy.deepcopy(get_state()) if get_state else None
            seed_globals(start.seed)
            if self._timeout:
                self._buffers.deadline[slot] = time.monotonic() + RESET_PATIENCE * self._timeout
            observation, _ = env.reset(seed=start.seed, options=start.options)
            self._buffers.deadline[slot] = 0
            self._buffers.observation[slot] = to_record(observation, self._layout)
            if start.goal is not None:
                self.set_goals({index: start.goal})
        return carried

    def set_goals(self, goals: Mapping[int, Array]) -> dict[int, None]:
        calls: dict[int, Call] = {i: ("set_goal", (goal.copy(),), {}) for i, goal in goals.items()}
        for index, seen in self.call_each(calls).items():
            self._buffers.observation[index - self._first] = to_record(seen, self._layout)
        return dict.fromkeys(goals)

    def step(self, only: Collection[int] | None = None) -> Endings:
        if self._worlds:
            return self._step_together(self._worlds, only)
        out, timeout = self._buffers, self._timeout
        # An env may keep or change the array that it is given, so it gets no view of ours.
        if out.action.dtype.names:
            actions = [from_records(each) for each in out.action.copy()]
        else:
            actions = out.action.tolist() if out.action.ndim == 1 else list(out.action.copy())
        endings = {}
        for slot in range(len(actions)) if only is None else [i - self._first for i in only]:
            if timeout:
                out.deadline[slot] = time.monotonic() + timeout
            observation, reward, terminated, truncated, info = self._envs[slot].step(actions[slot])
            if timeout:
                out.deadline[slot] = 0
            self._infos[slot] = info
            out.observation[slot] = to_record(observation, self._layout)
            out.reward[slot : slot + 1] = reward  # Some envs give an array of one element.
            out.terminated[slot] = terminated
            out.truncated[slot] = truncated
            if "raw_return" in info:
                out.raw_return[slot] = info["raw_return"]
            if terminated or truncated:
                endings[self._first + slot] = self._spec.pick(info)
        return endings

    def _step_together(self, worlds: Steppable, only: Collection[int] | None) -> Endings:
        out = self._buffers
        slots = np.array(self._spec.indices if only is None else sorted(only), int) - self._first
        stepped = worlds.step(slots, out.action[slots, None].view(np.int64))
        out.observation[slots], out.reward[slots] = stepped[:2]
        out.terminated[slots], out.truncated[slots] = stepped[2:]
        ended = slots[stepped[2] | stepped[3]].tolist()
        return {self._first + at: self._spec.pick(self._envs[at].final_info()) for at in ended}

    def infos(self) -> dict[int, dict[str, Array]]:
        return dict(enumerate(map(numbers_in, self._infos), self._first))

    def snapshot(self) -> dict[int, State]:
        return {}

    def replay(self, histories: Mapping[int, History]) -> dict[int, bool]:
        return {index: self._replay(index, history) for index, history in histories.items()}

    def _replay(self, index: int, history: History) -> bool:
        slot = index - self._first
        if history.carried is not None:
            self._envs[slot].get_wrapper_attr("load_state_dict")(copy.deepcopy(history.carried))
        self.reset({index: history.start})
        for action in history.actions:
            self._buffers.action[slot] = action
            if self.step(only=[index]):
                return False
        return True

    def call(self, name: str, *args: Any, **kwargs: Any) -> dict[int, Any]:
        return self.call_each(dict.fromkeys(self._spec.indices, (name, args, kwargs)))

    def call_each(self, calls: Mapping[int, Call]) -> dict[int, Any]:
        results = {}
        for index, (name, args, kwargs) in calls.items():
            found = self._envs[index - self._first].get_wrapper_attr(name)
            results[index] = found(*args, **kwargs) if callable(found) else found
        return results

    def close(self) -> None:
        for env in self._envs:
            env.close()
