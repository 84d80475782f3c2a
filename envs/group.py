"""Several envs, stepped one after another in this process."""

import contextlib
import copy
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from ..contracts import Array, EpisodeStart, State, from_records
from .action_log import History
from .alike import check_alike
from .array_env import ArrayEnv, Steppable, join
from .buffers import Buffers
from .config import EnvConfig
from .conformance import (
    FLAG_TYPES,
    REWARD_TYPES,
    MismatchError,
    as_flag,
    as_reward,
    box_layout,
    run_error,
    step_result,
)
from .factory import make_env, spaces_of
from .outcomes import Outcome, numbers_in
from .randomness import EnvCall, Streams, seeded
from .single import SingleEnv
from .watchdog import RESET_PATIENCE

# The envs whose episodes ended.
Endings = dict[int, Outcome]
# The name of an env's method or attribute, and the method's arguments.
Call = tuple[str, tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class GroupSpec:
    """All that is needed to make some envs, here or in a worker."""

    config: EnvConfig
    indices: range
    seed: int
    info_keys: tuple[str, ...] = ()


def _make(spec: GroupSpec, index: int) -> Any:
    with seeded(spec.seed + index):
        return make_env(spec.config, index)


class EnvGroup:
    """Envs that read their actions from `Buffers` and write their results there.

    `BatchedGroup` and `WorkerPool` have the same methods, whose results are by global index.
    """

    has_autoreset_steps = False

    def __init__(self, spec: GroupSpec) -> None:
        self._spec = spec
        self._first = spec.indices.start
        self._timeout = spec.config.step_timeout
        self._singles = [SingleEnv(partial(_make, spec, i), spec.info_keys) for i in spec.indices]
        envs = [each.env for each in self._singles]
        self._names = [f"env {index} ({spec.config.label})" for index in spec.indices]
        # A copy, so that a callback which samples from it takes nothing from the env's stream.
        self.spaces = copy.deepcopy(spaces_of(envs[0]))
        try:
            check_alike(spec.config, dict(enumerate(map(spaces_of, envs), self._first)))
        except BaseException:
            self.close()
            raise
        self._box = box_layout(envs[0].observation_space)
        self._streams = Streams(envs)
        is_special = spec.config.per_env or self._timeout or self._streams.are_needed
        is_joinable = isinstance(envs[0], ArrayEnv) and not is_special
        self._worlds: Steppable | None = join(envs) if is_joinable else None

    def attach(self, buffers: Buffers) -> None:
        self._buffers = buffers
        # A memoryview takes one number in a fraction of NumPy's time.
        self._views: Any = (buffers.reward.data, buffers.terminated.data, buffers.truncated.data)

    def reset(self, starts: Mapping[int, EpisodeStart]) -> dict[int, State]:
        """Reset some envs, and return the state that each carried into its reset."""
        carried = {}
        for index, start in starts.items():
            slot = index - self._first
            single = self._singles[slot]
            with self._running(slot, "reset", start.seed):
                carried[index] = single.carried()
                if self._timeout:
                    self._buffers.deadline[slot] = time.monotonic() + RESET_PATIENCE * self._timeout
                self._buffers.observation[slot] = single.reset(start)
                self._buffers.deadline[slot] = 0
            if start.goal is not None:
                self.set_goals({index: start.goal})
        return carried

    def set_goals(self, goals: Mapping[int, Array]) -> dict[int, None]:
        for index, goal in goals.items():
            slot = index - self._first
            single = self._singles[slot]
            with self._running(slot, "set_goal"):
                seen = single.env.get_wrapper_attr("set_goal")(goal.copy())
                self._buffers.observation[slot] = single.check(seen)
        return dict.fromkeys(goals)

    def step(self, only: Collection[int] | None = None) -> Endings:
        if self._worlds:
            return self._step_together(self._worlds, only)
        out, timeout = self._buffers, self._timeout
        # An env may keep or change the array that it is given, so it gets no view of ours.
        if out.action.dtype.names:
            actions: Any = [from_records(each, self.spaces.action) for each in out.action.copy()]
        else:
            actions = out.action.tolist() if out.action.ndim == 1 else out.action.copy()
        endings, slot = {}, 0
        streams, (shape, dtype) = self._streams, self._box
        rewards, terminations, truncations = self._views
        # This is an `EnvCall` for all envs at once, which is quicker.
        swaps = streams.are_needed and streams.lend("step")
        try:
            for slot in range(len(actions)) if only is None else [i - self._first for i in only]:
                single = self._singles[slot]
                if timeout:
                    out.deadline[slot] = time.monotonic() + timeout
                if swaps:
                    streams.enter(slot)
                result = single.env.step(actions[slot])
                if swaps:
                    streams.leave(slot)
                if timeout:
                    out.deadline[slot] = 0
                if type(result) is not tuple or len(result) != 5 or type(result[4]) is not dict:
                    result = step_result(result)
                seen, reward, terminated, truncated, single.info = result
                if type(terminated) not in FLAG_TYPES or type(truncated) not in FLAG_TYPES:
                    terminated = as_flag(terminated, "terminated")
                    truncated = as_flag(truncated, "truncated")
                fits = type(seen) is ndarray and seen.dtype is dtype and seen.shape == shape
                out.observation[slot] = seen if fits else single.check(seen)
                rewards[slot] = reward if type(reward) in REWARD_TYPES else as_reward(reward)
                terminations[slot], truncations[slot] = terminated, truncated
                if single.keeper:
                    out.raw_return[slot] = single.keeper.raw_return
                if single.info:
                    single.totals.add(single.info)
                if terminated or truncated:
                    endings[self._first + slot] = single.outcome(single.info)
        except (MismatchError, SystemExit) as error:
            raise run_error(error, self._names[slot], "step") from None
        finally:
            if swaps:
                streams.give_back()
        return endings

    def _step_together(self, worlds: Steppable, only: Collection[int] | None) -> Endings:
        out = self._buffers
        slots = np.array(self._spec.indices if only is None else sorted(only), int) - self._first
        stepped = worlds.step(slots, out.action[slots, None].view(np.int64))
        out.observation[slots], out.reward[slots] = stepped[:2]
        out.terminated[slots], out.truncated[slots] = stepped[2:]
        endings = {}
        for slot in slots[stepped[2] | stepped[3]].tolist():
            single = self._singles[slot]
            single.totals.add(info := single.env.final_info())
            endings[self._first + slot] = single.totals.outcome(info)
        return endings

    def infos(self) -> dict[int, dict[str, Array]]:
        return {index: numbers_in(each.info) for index, each in self._by_index()}

    def totals(self) -> dict[int, State]:
        """The `info` totals of each unfinished episode, as in an `Outcome`."""
        return {index: each.totals.state() for index, each in self._by_index()}

    def outcomes_so_far(self, indices: Mapping[int, None]) -> dict[int, Outcome]:
        """Of some unfinished episodes, if they were cut now."""
        return {index: self._singles[index - self._first].outcome({}) for index in indices}

    def snapshot(self) -> dict[int, State]:
        """The present state of each env's "wrappers" and "cores"."""
        return {index: each.layers.present() for index, each in self._by_index()}

    def replay(self, histories: Mapping[int, History]) -> dict[int, bool]:
        """Repeat histories, and tell for each whether all went as it had."""
        return {index: self._replay(index, history) for index, history in histories.items()}

    def _replay(self, index: int, history: History) -> bool:
        """It stops at the first difference, as the env may be a robot."""
        slot, out = index - self._first, self._buffers
        single = self._singles[slot]
        with self._running(slot, "reset", history.start.seed):
            single.load(history.carried)
        self.reset({index: history.start})
        if not history.began_with(out.observation[slot]):
            return False
        for step, action in enumerate(history.actions):
            out.action[slot] = action
            if self.step(only=[index]) or not history.went_on_with(step, out, slot):
                return False
        if present := history.present:
            single.layers.load_large(present["wrappers"] | present["cores"])
            single.totals.load(present["totals"])
        return True

    def load_states(self, snapshots: Mapping[int, State]) -> dict[int, None]:
        """Give envs their state back, for episodes that start afresh."""
        for index, snapshot in snapshots.items():
            slot = index - self._first
            with self._running(slot, "reset", self._spec.seed + index):
                self._singles[slot].load(snapshot["wrappers"] | snapshot["cores"])
        return dict.fromkeys(snapshots)

    def adopt(self, wrappers: State | None) -> dict[int, None]:
        for slot, single in enumerate(self._singles):
            with self._running(slot, "reset"):
                single.adopt(wrappers)
        return {}

    def call(self, name: str, *args: Any, **kwargs: Any) -> dict[int, Any]:
        return self.call_each(dict.fromkeys(self._spec.indices, (name, args, kwargs)))

    def call_each(self, calls: Mapping[int, Call]) -> dict[int, Any]:
        results = {}
        for index, (name, args, kwargs) in calls.items():
            with self._running(index - self._first, name):
                found = self._singles[index - self._first].env.get_wrapper_attr(name)
                results[index] = found(*args, **kwargs) if callable(found) else found
        return results

    def close(self) -> None:
        for single in self._singles:
            with contextlib.suppress(SystemExit):  # As after `pygame.quit()`. The run has ended.
                single.env.close()
        self._singles.clear()  # An emulator that is still alive at exit reports a leak.

    def _running(self, slot: int, call: str, seed: int | None = None) -> EnvCall:
        if seed is not None:
            self._streams.restart(slot, seed)
        return EnvCall(self._streams, slot, self._names[slot], call)

    def _by_index(self) -> Iterator[tuple[int, SingleEnv]]:
        return enumerate(self._singles, self._first)
