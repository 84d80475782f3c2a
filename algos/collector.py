"""Runs a policy on the training envs, and counts what happens."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..contracts import Array, Envs, Episode, EpisodeStart, State, derive_seed
from .policy import Policy
from .spaces import storage_dtype

_NOISE_BLOCK = 1024

# Given an env's global index and its default start, chooses how its next episode begins.
StartHook = Callable[[int, EpisodeStart], EpisodeStart]


@dataclass
class Rollout:
    """Arrays of [time, env, …], which the next `collect` overwrites."""

    # One row more than the others: the last is what the next rollout starts from.
    observations: Array
    actions: Array
    rewards: Array
    terminated: Array
    truncated: Array
    # False for padding, which is no transition.
    valid: Array
    # The true last observation of each episode that ended, by (time, env).
    final_observations: dict[tuple[int, int], Array] = field(default_factory=dict)


@dataclass
class Tally:
    """What was collected since the loop last asked."""

    steps: int = 0
    # Each with the time and the env at which it ended, which give one order on any ranks.
    episodes: list[tuple[int, int, Episode]] = field(default_factory=list)
    env_restarts: int = 0
    env_seconds: float = 0.0
    acting_seconds: float = 0.0


class Collector:
    """An env's seeds and noise follow from its global index, so it acts alike on any rank."""

    def __init__(self, envs: Envs, seed: int) -> None:
        self.envs = envs
        self.on_episode_start: StartHook = lambda index, start: start
        self._seed = seed
        self._clock = 0
        self._resets = dict.fromkeys(envs.indices, 0)
        self._awaiting_reset = set(envs.indices)
        self._tally = Tally()
        self._rollout: Rollout | None = None
        self._noise_block: tuple[int, Array] | None = None

    def collect(self, policy: Policy, length: int) -> Rollout:
        """Step every env `length` times. Episodes carry on from one call to the next."""
        began = time.perf_counter()
        envs, latest, first = self.envs, self.envs.latest, self.envs.indices.start
        self._reset(sorted(self._awaiting_reset))
        self._awaiting_reset.clear()
        env_seconds, restarts = time.perf_counter() - began, envs.restarts

        act, to_env = policy.actor(len(envs.indices)), policy.to_env
        noise = self._noise(policy, length)
        rollout = self._empty_rollout(length, act(latest.observation, noise[0]))
        for t in range(length):
            rollout.observations[t] = latest.observation
            rollout.actions[t] = actions = act(latest.observation, noise[t])
            if envs.may_idle:
                rollout.valid[t] = ~latest.idle
            env_actions = to_env(actions)
            stepping = time.perf_counter()
            ended = envs.step(env_actions)
            rollout.rewards[t] = latest.reward
            if ended:
                rollout.terminated[t], rollout.truncated[t] = latest.terminated, latest.truncated
                for index, episode in ended.items():
                    slot = index - first
                    rollout.final_observations[t, slot] = latest.observation[slot].copy()
                    if episode:
                        self._tally.episodes.append((self._clock + t, index, episode))
                self._reset(ended)
            env_seconds += time.perf_counter() - stepping
        rollout.observations[length] = latest.observation

        self._clock += length
        self._tally.steps += int(rollout.valid.sum())
        self._tally.env_restarts += envs.restarts - restarts
        self._tally.env_seconds += env_seconds
        self._tally.acting_seconds += time.perf_counter() - began - env_seconds
        return rollout

    def take_tally(self) -> Tally:
        tally, self._tally = self._tally, Tally()
        return tally

    def abandon_episodes(self) -> None:
        """Start afresh in every env, because something else has used them."""
        self._awaiting_reset = set(self.envs.indices)

    def env_states(self) -> dict[int, State]:
        episodes = self.envs.state_dict()
        return {
            index: {
                "clock": self._clock,
                "resets": resets,
                "under_way": index not in self._awaiting_reset,
                "episode": episodes.get(index),
            }
            for index, resets in self._resets.items()
        }

    def load_env_states(self, states: Mapping[int, State]) -> list[int]:
        """Returns the envs whose episodes could not be restored, and will start afresh."""
        self._clock = max((state["clock"] for state in states.values()), default=0)
        self._resets |= {index: state["resets"] for index, state in states.items()}
        episodes = {index: each["episode"] for index, each in states.items() if each["under_way"]}
        exact = self.envs.load_state_dict({i: each for i, each in episodes.items() if each})
        self._awaiting_reset -= exact
        return sorted(episodes.keys() - exact)

    def _reset(self, indices: Iterable[int]) -> None:
        starts = {}
        for index in indices:
            seed = derive_seed(self._seed, "episode", index, self._resets[index])
            starts[index] = self.on_episode_start(index, EpisodeStart(seed))
            self._resets[index] += 1
        if starts:
            self.envs.reset(starts)

    def _noise(self, policy: Policy, length: int) -> Array:
        """Noise is drawn in blocks, each seeded by its env and its place in time."""
        pieces, now, end = [], self._clock, self._clock + length
        while now < end:
            number, offset = divmod(now, _NOISE_BLOCK)
            if self._noise_block is None or self._noise_block[0] != number:
                seeds = (derive_seed(self._seed, "noise", i, number) for i in self.envs.indices)
                drawn = [policy.draw_noise(np.random.default_rng(s), _NOISE_BLOCK) for s in seeds]
                self._noise_block = (number, np.stack(drawn, axis=1))
            pieces.append(self._noise_block[1][offset : offset + end - now])
            now += len(pieces[-1])
        return np.concatenate(pieces)

    def _empty_rollout(self, length: int, actions: Array) -> Rollout:
        if self._rollout is None or len(self._rollout.rewards) != length:
            shape = (length, len(actions))
            dtype = storage_dtype(self.envs.spaces.observation)
            self._rollout = Rollout(
                observations=np.empty((length + 1, *self.envs.latest.observation.shape), dtype),
                actions=np.empty((length, *actions.shape), actions.dtype),
                rewards=np.empty(shape),
                terminated=np.empty(shape, bool),
                truncated=np.empty(shape, bool),
                valid=np.ones(shape, bool),
            )
        self._rollout.terminated[:] = self._rollout.truncated[:] = False
        self._rollout.final_observations.clear()
        return self._rollout
