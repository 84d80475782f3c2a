"""Runs a policy on the training envs, and counts what happens."""

import dataclasses
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np

from ...contracts import Array, Envs, Episode, EpisodeStart, RunError, State, derive_seed
from ..policy import Policy
from ..spaces import storage_dtype
from .pacing import PacedEnvs, acts_row_by_row, fill_at_own_pace
from .rollout import Ending, Rollout

_NOISE_BLOCK = 1024

# Given an env's global index and its default start, chooses how its next episode begins.
StartHook = Callable[[int, EpisodeStart], EpisodeStart]
# Given the same after the reset, chooses the episode's goal, or leaves it with None.
GoalHook = Callable[[int, EpisodeStart], "Array | None"]


def _unchanged(index: int, start: EpisodeStart) -> EpisodeStart:
    return start


@dataclass
class Statistics:
    """What was collected since the loop last asked."""

    steps: int = 0
    # Each with the time and the env at which it ended, which give one order on any ranks.
    episodes: list[tuple[int, int, Episode]] = field(default_factory=list)
    env_restarts: int = 0
    env_seconds: float = 0.0
    acting_seconds: float = 0.0
    # Whether no observation has differed from the one before it, since this process began.
    observation_is_constant: bool = False


class Collector:
    """An env's seeds and noise follow from its global index, so it acts alike on any rank."""

    def __init__(self, envs: Envs, seed: int) -> None:
        self.envs = envs
        self.on_episode_start: StartHook = _unchanged
        self.choose_goal: GoalHook | None = None
        # The curriculum's present lesson and its reset options, which a default start has.
        self.lesson: int | None = None
        self.options: dict[str, Any] | None = None
        self._seed = seed
        is_paced = isinstance(envs, PacedEnvs) and envs.can_pause and len(envs.shards) > 1
        self._paced_envs = cast(PacedEnvs, envs) if is_paced else None
        self._clock = 0
        self._resets = dict.fromkeys(envs.indices, 0)
        self._starts: dict[int, EpisodeStart] = {}
        self._awaiting_reset = set(envs.indices)
        self._hidden_states = np.zeros((len(envs.indices), 0), np.float32)
        self._info_keys: Collection[str] = ()
        self._statistics = Statistics()
        self._is_constant: bool | None = None
        self._rollout: Rollout | None = None
        self._noise_block: tuple[tuple[int, type[Policy]], Array] | None = None

    def keep_info(self, keys: Collection[str]) -> None:
        """From now on, rollouts also hold these entries of each step's `info`."""
        self._info_keys = tuple(dict.fromkeys([*self._info_keys, *keys]))

    def collect(self, policy: Policy, length: int, finishing_steps: int = 0) -> Rollout:
        """Step every env `length` times. Episodes carry on from one call to the next.

        With `finishing_steps`, they do not: an env then has up to that many more steps to finish
        its last episode, and rests when it has.
        """
        began = time.perf_counter()
        envs, restarts = self.envs, self.envs.restarts
        if self._hidden_states.shape[1] != policy.hidden_state_size:
            self._hidden_states = policy.initial_hidden_state(len(envs.indices))
        self._reset(sorted(self._awaiting_reset))
        self._awaiting_reset.clear()
        env_seconds = time.perf_counter() - began

        rollout = self._empty_rollout(policy, length + finishing_steps)
        rollout.hidden_states[0] = self._hidden_states
        if self._paced_envs and not finishing_steps and self._is_free_of_order(policy):
            noise = np.stack([*self._noise(policy, length)])
            close = partial(self._close_and_choose_starts, rollout)
            env_seconds += fill_at_own_pace(
                rollout, self._paced_envs, policy, self._hidden_states, noise, close
            )
            taken = length
        else:
            taken, seconds = self._fill_in_step(rollout, policy, length, finishing_steps)
            env_seconds += seconds
        rollout.observations[taken] = envs.latest.observation
        self._clock += length + finishing_steps
        if finishing_steps:
            rollout = rollout.head(taken)
            self._reset(envs.indices)
            self._awaiting_reset.clear()

        if self._is_constant is not False:
            self._is_constant = rollout.has_constant_observations()
        self._statistics.steps += int(rollout.valid.sum())
        self._statistics.env_restarts += envs.restarts - restarts
        self._statistics.env_seconds += env_seconds
        self._statistics.acting_seconds += time.perf_counter() - began - env_seconds
        return rollout

    def count_steps(self, steps: int, seconds: float) -> None:
        """Those that the envs took outside a rollout, as for a demonstration."""
        self._statistics.steps += steps
        self._statistics.env_seconds += seconds

    def take_statistics(self) -> Statistics:
        statistics, self._statistics = self._statistics, Statistics()
        statistics.observation_is_constant = bool(self._is_constant)
        return statistics

    def abandon_episodes(self) -> None:
        """Start afresh in every env, because something else has used them."""
        self._awaiting_reset = set(self.envs.indices)

    def env_states(self) -> dict[int, State]:
        own = self.envs.state_dict()
        return {
            index: {
                **own[index],
                "clock": self._clock,
                "resets": resets,
                "under_way": index not in self._awaiting_reset,
                "memory": hidden_states.copy(),
            }
            for (index, resets), hidden_states in zip(
                self._resets.items(), self._hidden_states, strict=True
            )
        }

    def load_env_states(self, states: Mapping[int, State], clock: int = 0) -> list[int]:
        """Returns the envs whose episodes could not be restored, and will start afresh.

        `clock` is that of the run's other envs, for a rank whose own are all new.
        """
        self._clock = max((state["clock"] for state in states.values()), default=clock)
        self._resets |= {index: state["resets"] for index, state in states.items()}
        under_way = {index for index, state in states.items() if state["under_way"]}
        exact = self.envs.load_state_dict(
            {i: each if i in under_way else each | {"episode": None} for i, each in states.items()}
        )
        self._awaiting_reset -= exact
        size = max((len(states[index]["memory"]) for index in exact), default=0)
        self._hidden_states = np.zeros((len(self.envs.indices), size), np.float32)
        for index in exact:
            self._hidden_states[index - self.envs.indices.start] = states[index]["memory"]
            self._starts[index] = EpisodeStart(**states[index]["episode"]["start"])
        return sorted(under_way - exact)

    def _is_free_of_order(self, policy: Policy) -> bool:
        """Whether nothing would notice in which order the envs take their steps."""
        has_hooks = self.on_episode_start is not _unchanged or self.choose_goal or self._info_keys
        return not has_hooks and acts_row_by_row(policy, len(self.envs.indices))

    def _fill_in_step(
        self, rollout: Rollout, policy: Policy, length: int, finishing_steps: int
    ) -> tuple[int, float]:
        """All envs step together. Returns the number of steps, and the seconds that they took."""
        envs, latest, running, env_seconds = self.envs, self.envs.latest, None, 0.0
        hidden_states, is_recurrent = self._hidden_states, bool(policy.hidden_state_size)
        act, to_env = policy.actor_with(hidden_states), policy.to_env
        for t, noise in enumerate(self._noise(policy, length + finishing_steps)):
            observations = rollout.observations[t]
            observations[...] = latest.observation
            rollout.actions[t] = actions = act(observations, noise)
            if is_recurrent:
                rollout.hidden_states[t + 1] = hidden_states
            if envs.has_autoreset_steps:
                rollout.valid[t] &= ~latest.autoreset
                hidden_states[latest.autoreset] = 0
            env_actions = to_env(actions)
            stepping = time.perf_counter()
            ended = envs.step(env_actions, running)
            rollout.rewards[t] = latest.reward
            if self._info_keys:
                self._store_infos(rollout, t)
            if ended:
                rest = finishing_steps > 0 and t + 1 >= length
                self._close_episodes(rollout, t, ended, rest)
                if not (rest and envs.can_pause):
                    self._reset(ended)
                if self._awaiting_reset and envs.can_pause:
                    running = [i for i in envs.indices if i not in self._awaiting_reset]
            env_seconds += time.perf_counter() - stepping
            if finishing_steps and len(self._awaiting_reset) == len(envs.indices):
                break
        return t + 1, env_seconds

    def _close_and_choose_starts(
        self, rollout: Rollout, t: int, ended: Mapping[int, Episode | None]
    ) -> dict[int, EpisodeStart]:
        self._close_episodes(rollout, t, ended, rest=False)
        return self._choose_starts(ended)

    def _close_episodes(
        self, rollout: Rollout, t: int, ended: Mapping[int, Episode | None], rest: bool
    ) -> None:
        latest, first = self.envs.latest, self.envs.indices.start
        for index, episode in ended.items():
            if index in self._awaiting_reset:  # It cannot pause, and has only played along.
                continue
            slot = index - first
            terminated = rollout.terminated[t, slot] = bool(latest.terminated[slot])
            rollout.truncated[t, slot] = latest.truncated[slot]
            rollout.final_observations[t, slot] = latest.observation[slot].copy()
            if episode:
                began, lesson = self._clock + t + 1 - episode.length, self._starts[index].lesson
                episode = dataclasses.replace(episode, env=index, began=began, lesson=lesson)
                self._statistics.episodes.append((self._clock + t, index, episode))
                rollout.endings.append(Ending(t, index, self._starts[index], episode, terminated))
            if rest:
                self._awaiting_reset.add(index)
                rollout.valid[t + 1 :, slot] = False

    def _choose_starts(self, indices: Iterable[int]) -> dict[int, EpisodeStart]:
        starts = {}
        for index in indices:
            if self.envs.can_pause:
                seed = derive_seed(self._seed, "episode", index, self._resets[index])
            else:  # A batched env takes its first env's seed, and adds each position to it.
                seed = derive_seed(self._seed, "episode", 0, self._clock) + index
            default = EpisodeStart(seed, self.options, lesson=self.lesson)
            starts[index] = self.on_episode_start(index, default)
            self._resets[index] += 1
            self._hidden_states[index - self.envs.indices.start] = 0
        self._starts |= starts
        return starts

    def _reset(self, indices: Iterable[int]) -> None:
        if starts := self._choose_starts(indices):
            self.envs.reset(starts)
        if self.choose_goal:
            for index, start in starts.items():
                if (goal := self.choose_goal(index, start)) is not None:
                    self.envs.set_goal(index, goal)
                    self._starts[index] = dataclasses.replace(start, goal=goal)

    def _store_infos(self, rollout: Rollout, t: int) -> None:
        for slot, info in enumerate(self.envs.infos()):
            for key in self._info_keys if rollout.valid[t, slot] else ():
                if key not in info:
                    raise RunError(f"a step's info has no number under {key!r}, only {[*info]}.")
                if key not in rollout.infos:
                    rollout.infos[key] = np.zeros((*rollout.rewards.shape, *info[key].shape))
                rollout.infos[key][t, slot] = info[key]

    def _noise(self, policy: Policy, length: int) -> Iterator[Array]:
        """Noise is drawn in blocks, each seeded by its env and its place in time."""
        now, end = self._clock, self._clock + length
        while now < end:
            number, offset = divmod(now, _NOISE_BLOCK)
            key = number, type(policy)  # A policy and its explorer draw noise of other shapes.
            if self._noise_block is None or self._noise_block[0] != key:
                seeds = (derive_seed(self._seed, "noise", i, number) for i in self.envs.indices)
                drawn = [policy.draw_noise(np.random.default_rng(s), _NOISE_BLOCK) for s in seeds]
                self._noise_block = (key, np.stack(drawn, axis=1))
            piece = self._noise_block[1][offset : offset + end - now]
            now += len(piece)
            yield from piece

    def _empty_rollout(self, policy: Policy, length: int) -> Rollout:
        if self._rollout is None or len(self._rollout.rewards) != length:
            layout = storage_dtype(self.envs.spaces.observation)
            observations = self.envs.latest.observation.astype(layout)
            act = policy.actor_with(self._hidden_states.copy())
            actions = act(observations, next(self._noise(policy, 1)))
            self._rollout = Rollout.allocate(length, observations, actions, self._hidden_states)
        self._rollout.clear()
        return self._rollout
