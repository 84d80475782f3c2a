"""An env that is a vector env itself, with its autoreset mode hidden."""

import copy
import logging
import time
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from ..contracts import Array, EpisodeStart, RunError, State, from_records, to_record
from .buffers import Buffers
from .factory import make_batched, spaces_of
from .group import Call, Endings, GroupSpec, History, numbers_in, seed_globals
from .in_place import InPlaceEnvs

log = logging.getLogger(__name__)


class BatchedGroup:
    def __init__(self, spec: GroupSpec) -> None:
        self._spec = spec
        self._first = spec.indices.start
        self._is_envpool = spec.config.library == "envpool"
        self._seed = spec.seed + self._first  # Vector envs add each env's position to it.
        seed_globals(self._seed)
        self._env = make_batched(spec.config, len(spec.indices), self._seed)
        self.spaces = spaces_of(self._env)
        metadata = getattr(self._env, "metadata", {})
        self._mode = AutoresetMode(metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        resets_singly = self._is_envpool or isinstance(self._env, SyncVectorEnv | AsyncVectorEnv)
        self.may_idle = self._mode is AutoresetMode.NEXT_STEP and not resets_singly
        self._ended: set[int] = set()
        self._first_observations = np.empty(0)
        self._info: Mapping[str, Any] = {}

    def attach(self, buffers: Buffers) -> None:
        self._buffers, self._in_place = buffers, isinstance(self._env, InPlaceEnvs)
        if self._in_place:
            self._env.attach(buffers)
        self._has_records = bool(buffers.observation.dtype.names or buffers.action.dtype.names)

    def reset(self, starts: Mapping[int, EpisodeStart]) -> dict[int, State | None]:
        out, slots = self._buffers, [index - self._first for index in starts]
        if not self._ended.issuperset(slots):
            self._reset_all(next(iter(starts.values())).seed)
        elif self._mode is AutoresetMode.SAME_STEP:
            out.observation[slots] = self._first_observations[slots]
        elif self.may_idle:
            out.idle[slots] = True
        elif self._is_envpool:
            out.observation[slots] = self._as_array(self._env.reset(np.array(slots, np.int32))[0])
        else:
            mask = np.zeros_like(out.idle)
            mask[slots] = True
            observation, _ = self._env.reset(options={"reset_mask": mask})
            out.observation[slots] = self._as_array(observation)[slots]
        self._ended.difference_update(slots)
        return dict.fromkeys(starts)

    def _reset_all(self, seed: int) -> None:
        # EnvPool takes its seed when it is made, and no later.
        observation, _ = self._env.reset() if self._is_envpool else self._env.reset(seed=seed)
        self._buffers.observation[:] = self._as_array(observation)
        self._buffers.idle[:] = False
        self._ended.clear()

    def set_goals(self, goals: Mapping[int, Array]) -> dict[int, None]:
        raise RunError("env.batched: goals can only be set in envs that are stepped singly.")

    def step(self, only: Collection[int] | None = None) -> Endings:
        out, timeout = self._buffers, self._spec.config.step_timeout
        if timeout:
            out.deadline[0] = time.monotonic() + timeout
        has_ended = self._env.step_in_place() if self._in_place else self._step_and_copy()
        if timeout:
            out.deadline[0] = 0
        if not has_ended:
            return {}
        self._ended = set(np.flatnonzero(out.terminated | out.truncated).tolist())
        if self._mode is AutoresetMode.SAME_STEP:
            self._first_observations = out.observation.copy()
            for slot in self._ended:
                final = self._info["final_obs"][slot]
                out.observation[slot] = to_record(final, out.observation.dtype)
        picked = {slot: self._spec.pick(self._info_of(slot)) for slot in sorted(self._ended)}
        return {self._first + slot: numbers for slot, numbers in picked.items()}

    def _step_and_copy(self) -> bool:
        out = self._buffers
        actions = from_records(out.action.copy())
        observation, reward, terminated, truncated, self._info = self._env.step(actions)
        out.observation[:] = self._as_array(observation) if self._has_records else observation
        out.reward[:], out.terminated[:], out.truncated[:] = reward, terminated, truncated
        if self.may_idle:
            out.reward[out.idle] = 0
            out.idle[:] = False
        # Searching bytes takes a tenth of the time of `any` on a few envs.
        return 1 in out.terminated.tobytes() or 1 in out.truncated.tobytes()

    def infos(self) -> dict[int, dict[str, Array]]:
        return {i: numbers_in(self._info_of(i - self._first)) for i in self._spec.indices}

    def _info_of(self, slot: int) -> dict[str, Any]:
        info = self._info.get("final_info", self._info) if slot in self._ended else self._info
        return {
            key: values[slot]
            for key, values in info.items()
            if np.ndim(values) and (f"_{key}" not in info or info[f"_{key}"][slot])
        }

    def _as_array(self, observations: Any) -> Array:
        """A dictionary of batches becomes a batch of records."""
        if not (layout := self._buffers.observation.dtype).names:
            return np.asarray(observations)
        return _as_records(observations, layout)

    def snapshot(self) -> dict[int, State]:
        """The env's own `state_dict()`, if it has one, under the index of its first env."""
        env = getattr(self._env, "unwrapped", self._env)
        if not hasattr(env, "state_dict"):
            return {}
        out = self._buffers
        state = {
            "env": copy.deepcopy(env.state_dict()),
            "latest": out.observation.copy(),
            "idle": out.idle.copy(),
        }
        return {self._first: state}

    def replay(self, histories: Mapping[int, History]) -> dict[int, bool]:
        """Its envs cannot be stepped singly, so only a `snapshot` of the same envs helps."""
        state = histories[self._first].carried if self._first in histories else None
        restorable = state is not None and len(state["idle"]) == len(self._buffers.idle)
        if state is not None and restorable:
            if self._env is not self._env.unwrapped and not self._first:
                log.warning("A batched env's wrappers start afresh. What they had kept is lost.")
            self._reset_all(self._seed)
            self._env.unwrapped.load_state_dict(state["env"])
            self._buffers.observation[:], self._buffers.idle[:] = state["latest"], state["idle"]
        return dict.fromkeys(histories, restorable)

    def call(self, name: str, *args: Any, **kwargs: Any) -> dict[int, Any]:
        if hasattr(self._env, "call"):
            return dict(enumerate(self._env.call(name, *args, **kwargs), self._first))
        found = getattr(self._env, name)
        return dict(enumerate(found(*args, **kwargs) if callable(found) else found, self._first))

    def call_each(self, calls: Mapping[int, Call]) -> dict[int, Any]:
        return {i: self.call(name, *args, **kwargs)[i] for i, (name, args, kwargs) in calls.items()}

    def close(self) -> None:
        self._env.close()


def _as_records(parts: Mapping[str, Any], layout: np.dtype[Any]) -> Array:
    columns = [
        _as_records(parts[name], layout[name]) if layout[name].names else parts[name]
        for name in layout.names or ()
    ]
    return np.rec.fromarrays(columns, layout, shape=len(columns[0]))
