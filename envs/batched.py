"""An env that is a vector env itself, with its autoreset mode hidden."""

import contextlib
import time
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from ..contracts import Array, EpisodeStart, RunError, State, child_at, derive_seed, from_records
from .action_log import History
from .buffers import Buffers
from .conformance import (
    MismatchError,
    as_flag,
    as_reward,
    observation_check,
    plain,
    reset_result,
    step_result,
)
from .factory import make_batched, spaces_of
from .group import Call, Endings, GroupSpec
from .in_place import InPlaceEnvs
from .layers import Adoption, Layers, layers_of, prepare_for
from .outcomes import BatchTotals, Outcome, numbers_in
from .randomness import EnvCall, Streams, seeded
from .wrappers.scores import BatchScoreKeeper


class BatchedGroup:
    def __init__(self, spec: GroupSpec) -> None:
        self._spec, self._count = spec, len(spec.indices)
        self._first = spec.indices.start
        self._is_envpool = spec.config.library == "envpool"
        self._seed = spec.seed + self._first  # Vector envs add each env's position to it.
        with seeded(self._seed):
            self._env = env = make_batched(spec.config, self._count, self._seed)
        self.spaces = spaces_of(env)
        self._check = observation_check(self.spaces.observation, rows=(self._count,))
        self._check_one = observation_check(self.spaces.observation, "final_obs", records=True)
        self._layers, self._streams = Layers(env, in_mid_episode=True), Streams([env])
        self._keeper = next((e for e in layers_of(env) if isinstance(e, BatchScoreKeeper)), None)
        # EnvPool's Atari games, whose `info` has the unclipped reward and the game's own end.
        self._is_atari = self._is_envpool and "episodic_life" in env.unwrapped.config
        metadata = getattr(env, "metadata", {})
        self._mode = AutoresetMode(metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        resets_singly = isinstance(env, SyncVectorEnv | AsyncVectorEnv)
        if self._is_envpool and env is env.unwrapped:  # Its `reset` would end a game at any life.
            resets_singly = not env.config.get("episodic_life")
        self.has_autoreset_steps = self._mode is AutoresetMode.NEXT_STEP and not resets_singly
        self._ended: set[int] = set()
        self._games_going_on: set[int] = set()
        self._first_observations = np.empty(0)
        self._info: Mapping[str, Any] = {}
        self._totals = BatchTotals(spec.info_keys, self._count)
        self._adoption: Adoption | None = None
        self._next_seed = self._seed
        self._name = f"the batched env {spec.config.label}"

    def attach(self, buffers: Buffers) -> None:
        self._buffers = buffers
        self._in_place = isinstance(self._env, InPlaceEnvs) and not self._streams.are_needed
        if self._in_place:
            self._env.attach(buffers)

    def reset(self, starts: Mapping[int, EpisodeStart]) -> dict[int, State]:
        out, slots = self._buffers, [index - self._first for index in starts]
        if not self._ended.issuperset(slots):
            self._reset_all(next(iter(starts.values())).seed)
        elif self._in_place:
            self._env.reset_in_place(slots)
        elif self._mode is AutoresetMode.SAME_STEP:
            out.observation[slots] = self._first_observations[slots]
        elif self.has_autoreset_steps:
            out.autoreset[slots] = True
        else:
            with self._running("reset"):
                out.observation[slots] = self._reset_some(slots)
        if self._totals:
            self._totals.clear([slot for slot in slots if slot not in self._games_going_on])
        self._ended.difference_update(slots)
        return {index: {} for index in starts}

    def _reset_some(self, slots: list[int]) -> Array:
        if self._is_envpool:
            layout = self._buffers.observation.dtype
            return _as_array(self._env.reset(np.array(slots, np.int32))[0], layout)
        mask = np.zeros(self._count, bool)
        mask[slots] = True
        return self._observe(reset_result(self._env.reset(options={"reset_mask": mask}))[0])[slots]

    def _reset_all(self, seed: int) -> None:
        if self._adoption:
            self._adoption.renew()
        self._next_seed = seed
        with self._running("reset"):
            # EnvPool takes its seed when it is made, and no later.
            result = self._env.reset() if self._is_envpool else self._env.reset(seed=seed)
            self._buffers.observation[:] = self._observe(reset_result(result)[0])
        self._buffers.autoreset[:] = False
        self._ended, self._games_going_on = set(), set()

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
        self._ended = set((out.terminated | out.truncated).nonzero()[0].tolist())
        if self._is_atari:
            goes_on = out.terminated & ~out.truncated & (self._info["terminated"] == 0)
            self._games_going_on = set(np.flatnonzero(goes_on).tolist())
        if self._mode is AutoresetMode.SAME_STEP:
            self._show_final_observations()
        return {self._first + slot: self._outcome(slot) for slot in sorted(self._ended)}

    def _step_and_copy(self) -> bool:
        out, shape = self._buffers, (self._count,)
        with self._running("step"):
            actions = from_records(out.action.copy(), self.spaces.action)
            result = step_result(self._env.step(actions))
            observation, reward, terminated, truncated, self._info = result
            out.observation[:] = self._observe(observation)
            out.reward[:] = as_reward(reward, shape)
            out.terminated[:] = as_flag(terminated, "terminated", shape)
            out.truncated[:] = as_flag(truncated, "truncated", shape)
        if self._keeper or self._is_atari:
            raw: Any = self._keeper.take_rewards() if self._keeper else None
            raw = self._info["reward"] if self._is_atari else raw
            so_far = np.where(np.isnan(out.raw_return), 0, out.raw_return)
            out.raw_return[:] = so_far + np.where(out.autoreset, 0, raw)
        if self._info:
            self._add_info()
        if 1 in out.autoreset.tobytes():
            out.reward[out.autoreset] = 0
            out.autoreset[:] = False
        # Searching bytes takes a tenth of the time of `any` on a few envs.
        return 1 in out.terminated.tobytes() or 1 in out.truncated.tobytes()

    def _add_info(self) -> None:
        out = self._buffers
        if "final_info" in self._info and self._mode is AutoresetMode.SAME_STEP:
            has_ended = out.terminated | out.truncated
            self._totals.add(self._info["final_info"], left_out=~has_ended)
            self._totals.add(self._info, left_out=has_ended)
        else:
            self._totals.add(self._info, left_out=out.autoreset)

    def _show_final_observations(self) -> None:
        out = self._buffers
        self._first_observations = out.observation.copy()
        with self._running("step"):
            if "final_obs" not in self._info:
                raise MismatchError("no info['final_obs'], but it declares the same-step mode.")
            for slot in self._ended:
                out.observation[slot] = self._check_one(self._info["final_obs"][slot])

    def _outcome(self, slot: int) -> Outcome:
        if not self._info and not self._spec.info_keys and not self._totals:
            return Outcome({}, {})
        return self._totals.of(slot).outcome(self._info_of(slot), slot in self._games_going_on)

    def infos(self) -> dict[int, dict[str, Array]]:
        return {i: numbers_in(self._info_of(i - self._first)) for i in self._spec.indices}

    def totals(self) -> dict[int, State]:
        return {i: self._totals.of(i - self._first).state() for i in self._spec.indices}

    def outcomes_so_far(self, indices: Mapping[int, None]) -> dict[int, Outcome]:
        return {i: Outcome({}, self._totals.of(i - self._first).state()) for i in indices}

    def _info_of(self, slot: int) -> dict[str, Any]:
        info = self._info
        if slot in self._ended and self._mode is AutoresetMode.SAME_STEP:
            info = info.get("final_info", info)
        columns = {key: plain(values) for key, values in info.items()}
        return {
            key: values[slot]
            for key, values in columns.items()
            if (isinstance(values, list | tuple) or np.ndim(values)) and len(values) == self._count
            if f"_{key}" not in info or info[f"_{key}"][slot]
        }

    def _observe(self, observations: Any) -> Array:
        return _as_array(self._check(observations), self._buffers.observation.dtype)

    def snapshot(self) -> dict[int, State]:
        """The whole is under its first env's index. The others have what another split needs."""
        out, whole = self._buffers, self._layers.present()
        shared = {"wrappers": self._layers.shared_by(self._count, whole["wrappers"]), "cores": {}}
        whole["batch"] = {
            "latest": out.observation.copy(),
            "autoreset": out.autoreset.copy(),
            "seed": self._next_seed,
            "is_whole": self._layers.are_all_in(whole["cores"]),
        }
        return dict.fromkeys(self._spec.indices, shared) | {self._first: whole}

    def replay(self, histories: Mapping[int, History]) -> dict[int, bool]:
        """Its envs cannot be stepped singly, so only a `snapshot` of the same envs helps."""
        states = {index: each.present for index, each in histories.items() if each.present}
        whole = states.get(self._first, {})
        is_complete = len(states) == self._count and self._is_of_these(whole)
        if not (is_complete and whole["batch"]["is_whole"]):
            return dict.fromkeys(histories, False)
        self.load_states(states)
        out, batch = self._buffers, whole["batch"]
        out.observation[:], out.autoreset[:] = batch["latest"], batch["autoreset"]
        self._next_seed = batch["seed"]
        for index, state in states.items():
            self._totals.load(index - self._first, state["totals"])
        return dict.fromkeys(histories, True)

    def load_states(self, snapshots: Mapping[int, State]) -> dict[int, None]:
        snapshot = snapshots[min(snapshots)]
        if snapshot["wrappers"] or snapshot["cores"]:
            self._reset_all(self._seed)
            state = snapshot["wrappers"] | snapshot["cores"]
            self._layers.load(state, only_wrappers=not self._is_of_these(snapshot))
        return dict.fromkeys(snapshots)

    def _is_of_these(self, snapshot: State) -> bool:
        return "batch" in snapshot and len(snapshot["batch"]["autoreset"]) == self._count

    def adopt(self, wrappers: State | None) -> dict[int, None]:
        if self._adoption:
            self._adoption.end()
        self._adoption = None
        if wrappers:
            prepare_for(wrappers, lambda: self._reset_all(self._seed))
            self._adoption = Adoption(self._layers, wrappers)
        return {}

    def call(self, name: str, *args: Any, **kwargs: Any) -> dict[int, Any]:
        with self._running(name):
            if hasattr(self._env, "call"):
                found = self._env.call(name, *args, **kwargs)
            elif callable(found := getattr(self._env, name)):
                found = found(*args, **kwargs)
        return dict(enumerate(found, self._first))

    def call_each(self, calls: Mapping[int, Call]) -> dict[int, Any]:
        return {i: self.call(name, *args, **kwargs)[i] for i, (name, args, kwargs) in calls.items()}

    def close(self) -> None:
        with contextlib.suppress(SystemExit):
            self._env.close()

    def _running(self, call: str) -> EnvCall:
        """Each reset and step seeds the env's streams anew, so one number saves them all."""
        if self._streams.are_needed and call in ("reset", "step"):
            self._streams.restart(0, self._next_seed)
            self._next_seed = derive_seed(self._next_seed)
        return EnvCall(self._streams, 0, self._name, call)


def _as_array(batch: Any, layout: np.dtype[Any]) -> Array:
    """A dictionary or a tuple of batches becomes a batch of records."""
    if not layout.names:
        return np.asarray(batch)
    columns = [_as_array(child_at(batch, name), layout[name]) for name in layout.names]
    records = np.zeros(len(columns[0]), layout)
    for name, column in zip(layout.names, columns, strict=True):
        records[name] = column
    return records
