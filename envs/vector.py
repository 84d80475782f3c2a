"""A rank's envs behind one interface, wherever and however they are stepped."""

import dataclasses
import logging
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ..common.imports import suggest
from ..contracts import Array, Episode, EpisodeStart, RunError, State, Step
from .action_log import ActionLog, History
from .batched import BatchedGroup
from .buffers import Buffers
from .finiteness import Finiteness
from .group import Endings, EnvGroup, GroupSpec
from .outcomes import Outcome
from .pool import EnvsLostError, WorkerPool
from .watchdog import WATCHDOG
from .worker import make_group

log = logging.getLogger(__name__)

_RESTARTED = "Env %d passed env.step_timeout: restarted, its episode truncated."
_SHAPED_RETURN = "shaped_return"  # `log.info` has this also where no `info` does.


class _Shard:
    """A worker's envs, while they go at their own pace."""

    def __init__(self, indices: range, first: int, buffers: Buffers) -> None:
        self.slots = slice(indices.start - first, indices.stop - first)
        self.finiteness = Finiteness(buffers.rows(self.slots.start, self.slots.stop))
        self.steps = 0
        # Those of a reset that is under way.
        self.starts: Mapping[int, EpisodeStart] | None = None


class VectorEnvs:
    """Implements `PacedEnvs`. It keeps the episodes' scores and histories, and refuses NaN."""

    def __init__(self, spec: GroupSpec, workers: int = 0) -> None:
        self._config = spec.config
        self._group: EnvGroup | BatchedGroup | WorkerPool
        if workers:
            self._group = self._pool = WorkerPool(spec, workers)
            self._buffers = self._pool.buffers
        else:
            self._group = group = make_group(spec)
            self._buffers = Buffers.allocate(group.spaces, len(spec.indices))
            group.attach(self._buffers)
            if spec.config.step_timeout:
                WATCHDOG.watch(spec.indices, self._buffers.deadline, spec.config.step_timeout)
        self.indices = spec.indices
        self.spaces = self._group.spaces
        self.has_autoreset_steps = self._group.has_autoreset_steps
        self.can_pause = not spec.config.batched
        self.latest: Step = self._buffers
        self.restarts = 0
        self._buffers.raw_return[:] = math.nan

        self._may_restart = bool(workers) and spec.config.on_timeout == "restart"
        out = self._buffers
        self._log = ActionLog(out.action, out.reward, out.observation)
        self._record = self._log.tick if spec.config.batched else self._log.record
        self._logs_shaped_return = _SHAPED_RETURN in spec.info_keys
        self._unseen_keys = set() if spec.indices.start else set(spec.info_keys) - {_SHAPED_RETURN}
        self._scores = np.zeros(len(self.indices))
        self._began = [0] * len(self.indices)
        self._games_going_on: set[int] = set()
        self._finiteness = Finiteness(out)
        # To restart a worker, all envs must be at the same step.
        self.shards = self._pool.shards if workers and not self._may_restart else []
        self._shards = {each: _Shard(each, self.indices.start, out) for each in self.shards}
        # The log's clock is that of the shard which answered last. This is that one's `steps`.
        self._shard_steps = 0

    def reset(self, starts: Mapping[int, EpisodeStart]) -> None:
        self._note_reset(starts, self._group.reset(starts))
        if fault := self._finiteness.first_fault():
            raise self._nonfinite(*fault, "reset")

    def set_goal(self, index: int, goal: Array) -> None:
        self._group.set_goals({index: goal})
        self._log.set_goal(index - self.indices.start, goal.copy())

    def step(
        self, actions: Array, only: Collection[int] | None = None
    ) -> dict[int, Episode | None]:
        out = self._buffers
        out.action[...] = actions
        if only is not None:
            out.reward[:] = 0
        endings = self._step_or_restart(only) if self._may_restart else self._group.step(only)
        self._record()
        self._scores += out.reward
        if fault := self._finiteness.first_fault():
            raise self._nonfinite(*fault, "step")
        return {i: self._close_episode(i, end) for i, end in endings.items()} if endings else {}

    def start_step(self, shard: range, actions: Array) -> None:
        self._buffers.action[self._shards[shard].slots] = actions
        self._pool.start(shard, "step")

    def start_reset(self, shard: range, starts: Mapping[int, EpisodeStart]) -> None:
        self._shards[shard].starts = starts
        self._pool.start(shard, "reset", starts)

    def finish_some(self) -> dict[range, dict[int, Episode | None]]:
        answers = self._pool.answers().items()
        return {shard: self._finish(self._shards[shard], answer) for shard, answer in answers}

    def infos(self) -> list[dict[str, Array]]:
        return list(self._group.infos().values())

    def so_far(self, index: int) -> Episode:
        return self._episode(index, self._group.outcomes_so_far({index: None})[index])

    def call(self, name: str, *args: Any, **kwargs: Any) -> list[Any]:
        return list(self._group.call(name, *args, **kwargs).values())

    def call_one(self, index: int, name: str, *args: Any, **kwargs: Any) -> Any:
        return self._group.call_each({index: (name, args, kwargs)})[index]

    def wrapper_state(self, index: int) -> State:
        return dict(self._group.snapshot()[index]["wrappers"])

    def adopt_wrappers(self, state: State | None) -> None:
        self._group.adopt(state)

    def state_dict(self) -> dict[int, State]:
        snapshots, totals = self._group.snapshot(), self._group.totals()
        states = {index: snapshots[index] | {"episode": None} for index in self.indices}
        for index, history in self._histories(self.indices).items():
            slot = index - self.indices.start
            states[index]["episode"] = {
                **{key: value for key, value in vars(history).items() if key != "present"},
                "start": dataclasses.asdict(history.start),
                "observation": self._buffers.observation[slot, ...].copy(),
                "score": float(self._scores[slot]),
                "raw_return": self._buffers.raw_return[slot, ...].copy(),
                "length": self._log.clock - self._began[slot],
                "totals": totals[index],
            }
        return states

    def load_state_dict(self, states: Mapping[int, State]) -> set[int]:
        episodes = {index: each["episode"] for index, each in states.items() if each["episode"]}
        histories = {index: _history_in(states[index]) for index in episodes}
        exact = self._replay(histories, {i: each["observation"] for i, each in episodes.items()})
        for index in exact:
            slot, episode = index - self.indices.start, episodes[index]
            self._log.adopt(slot, histories[index])
            self._scores[slot] = episode["score"]
            if episode["raw_return"] is not None:
                self._buffers.raw_return[slot] = episode["raw_return"]
            self._began[slot] = self._log.clock - episode["length"]
        if afresh := {index: state for index, state in states.items() if index not in exact}:
            self._group.load_states(afresh)
        return exact

    def begin_again(self, index: int, state: State) -> None:
        """Reset an env as for the unfinished episode of one env's `state_dict`."""
        self._group.load_states({index: {"wrappers": {}, "cores": state["episode"]["carried"]}})
        self.reset({index: EpisodeStart(**state["episode"]["start"])})

    def close(self) -> None:
        if not isinstance(self._group, WorkerPool):
            WATCHDOG.forget(self.indices)
        self._group.close()

    def _finish(self, shard: _Shard, answer: dict[int, Any]) -> dict[int, Episode | None]:
        slots, starts, shard.starts = shard.slots, shard.starts, None
        self._log.clock += shard.steps - self._shard_steps
        if starts:
            self._note_reset(starts, answer)
        else:
            self._log.record_some(slots)
            self._scores[slots] += self._buffers.reward[slots]
            shard.steps += 1
        self._shard_steps = shard.steps
        if fault := shard.finiteness.first_fault():
            raise self._nonfinite(slots.start + fault[0], fault[1], "reset" if starts else "step")
        return {} if starts else {i: self._close_episode(i, end) for i, end in answer.items()}

    def _note_reset(self, starts: Mapping[int, EpisodeStart], carried: Mapping[int, State]) -> None:
        out = self._buffers
        for index, state in carried.items():
            slot = index - self.indices.start
            self._log.open(slot, state, starts[index])
            if index in self._games_going_on:
                self._games_going_on.remove(index)
            else:
                self._scores[slot], out.raw_return[slot] = 0, math.nan
                self._began[slot] = self._log.clock
            if out.autoreset[slot]:
                self._began[slot] += 1

    def _close_episode(self, index: int, outcome: Outcome) -> Episode | None:
        if outcome.game_goes_on:
            self._games_going_on.add(index)
            return None
        if self._unseen_keys:
            for key in sorted(self._unseen_keys - outcome.totals.keys()):
                hint = suggest(key, outcome.keys) if outcome.keys else "Its last info is empty."
                log.warning("log.info: no step of the first episode gave info[%r]. %s", key, hint)
            self._unseen_keys.clear()
        return self._episode(index, outcome)

    def _episode(self, index: int, outcome: Outcome) -> Episode:
        slot = index - self.indices.start
        raw, shaped = float(self._buffers.raw_return[slot]), float(self._scores[slot])
        info = dict(outcome.info)
        if self._logs_shaped_return and _SHAPED_RETURN not in outcome.totals:
            info[_SHAPED_RETURN] = shaped
        length = self._log.clock - self._began[slot]
        return Episode(shaped if math.isnan(raw) else raw, length, info, totals=outcome.totals)

    def _nonfinite(self, slot: int, value: str, call: str) -> RunError:
        return RunError(
            f"env {self.indices[slot]} ({self._config.label}) gave a non-finite {value}, "
            f"in {call}() at step {self._log.clock - self._began[slot]} of its episode."
        )

    def _histories(self, indices: Iterable[int]) -> dict[int, History]:
        with_steps, first = not self._config.batched, self.indices.start
        found = {index: self._log.history(index - first, with_steps) for index in indices}
        return {index: history for index, history in found.items() if history}

    def _replay(self, histories: Mapping[int, History], expected: Mapping[int, Array]) -> set[int]:
        if not self._config.replay_on_resume:
            return set()
        first, observation = self.indices.start, self._buffers.observation
        return {
            index
            for index, went_alike in self._group.replay(histories).items()
            if went_alike and np.array_equal(observation[index - first], expected[index])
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
        if carried := {i: state for i in cut if (state := self._log.carried(i - first))}:
            self._group.load_states(
                {i: {"wrappers": {}, "cores": each} for i, each in carried.items()}
            )
        for index in cut:
            slot = index - first
            out.observation[slot], out.reward[slot] = before[slot], 0
            out.terminated[slot], out.truncated[slot] = False, True
            endings[index] = Outcome({}, {})
        return dict(sorted(endings.items()))


def _history_in(state: State) -> History:
    episode = state["episode"]
    present = {key: value for key, value in state.items() if key != "episode"}
    kept_as_they_are = ("carried", "first_observation", "actions", "rewards", "samples")
    return History(
        start=EpisodeStart(**episode["start"]),
        **{key: episode[key] for key in kept_as_they_are},
        present=present | {"totals": episode["totals"]},
    )
