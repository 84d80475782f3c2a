"""Plays a policy, perhaps with noise, and keeps every step."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...algos.baselines.policy import RandomPolicy
from ...algos.data.demonstrations import Demonstration
from ...algos.evaluation import ScoredEpisode, play_episodes
from ...algos.policy import Actor, Policy
from ...algos.spaces import bounded_dimensions, storage_dtype
from ...contracts import SUCCESS_KEYS, Array, Envs, Spaces, derive_seed, dtype_of
from ..config.training_schema import EvalConfig


def record_episodes(
    envs: Envs,
    policy: Policy,
    config: EvalConfig,
    seed: int,
    noise: float = 0.0,
    info_keys: Collection[str] = (),
) -> tuple[list[Demonstration], list[ScoredEpisode]]:
    """In one env, and on other episodes than an evaluation's. A lost life ends a recorded one."""
    seeds = [derive_seed(seed, "demonstration", number) for number in range(config.episodes)]
    if noise:
        policy = _Perturbed(policy, noise, np.random.default_rng(derive_seed(seed, "perturbed")))
    recorder, scored = _Recorder(envs, [*SUCCESS_KEYS, *info_keys]), []
    for each in seeds:
        scored += play_episodes(
            envs, policy, [each], config.deterministic, config.max_steps, recorder.add
        )
        recorder.close_episode(terminated=False)  # One that was stopped at `max_steps`.
    # A file has an array for a key, so each step must have given it.
    keys = set.intersection(*(set(each.infos) for each in recorder.episodes))
    for episode in recorder.episodes:
        for key in episode.infos.keys() - keys:
            del episode.infos[key]
    return recorder.episodes, scored


class _Recorder:
    def __init__(self, envs: Envs, info_keys: Sequence[str]) -> None:
        self.episodes: list[Demonstration] = []
        self._envs, self._info_keys = envs, info_keys
        self._steps: list[tuple[Array, Array, float, dict[str, Array]]] = []
        self._final: Any = None

    def add(self, seed: int, observation: Array, action: Array, reward: float) -> None:
        latest = self._envs.latest
        self._steps.append((observation, action.copy(), reward, self._envs.infos()[0]))
        self._final = latest.observation.copy()[0]
        if latest.terminated[0] or latest.truncated[0]:
            self.close_episode(bool(latest.terminated[0]))

    def close_episode(self, terminated: bool) -> None:
        if not self._steps:
            return
        (seen, done, rewards, infos), self._steps = zip(*self._steps, strict=True), []
        spaces, keys = self._envs.spaces, set(self._info_keys).intersection(*infos)
        self.episodes.append(
            Demonstration(
                np.array([*seen, self._final]).astype(storage_dtype(spaces.observation)),
                np.array(done).astype(storage_dtype(spaces.action)),
                np.array(rewards),
                terminated,
                {key: np.array([each[key] for each in infos]) for key in sorted(keys)},
            )
        )


class _Perturbed(Policy):
    """`noise` is a σ for a `Box`, whose bounds count as ±1, or else a share of random actions."""

    def __init__(self, policy: Policy, noise: float, rng: np.random.Generator) -> None:
        super().__init__(spaces := Spaces(policy.observation_space, policy.action_space))
        self._policy, self._random = policy, RandomPolicy(spaces)
        self._noise, self._rng = noise, rng
        self.hidden_state_size = policy.hidden_state_size

    def actor(self, batch_size: int) -> Actor:
        return self.actor_with(self.initial_hidden_state(batch_size))

    def actor_with(self, hidden_state: Array) -> Actor:
        own, random = self._policy.actor_with(hidden_state), self._random.actor(1)

        def act(observations: Array, noise: Array) -> Array:
            actions = self._policy.to_env(own(observations, noise))
            if isinstance(self.action_space, Box):
                return self._shaken(actions, self.action_space)
            is_random = self._rng.random() < self._noise
            return (
                random(observations, self._random.draw_noise(self._rng, 1))
                if is_random
                else actions
            )

        return act

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return self._policy.draw_noise(rng, steps)

    def to_env(self, actions: Array) -> Array:
        return actions

    def evaluation_options(self, seed: int) -> dict[str, Any] | None:
        return self._policy.evaluation_options(seed)

    def adapted(self, envs: Envs, seeds: Sequence[int]) -> Policy | None:
        adapted = self._policy.adapted(envs, seeds)
        return adapted and _Perturbed(adapted, self._noise, self._rng)

    def _shaken(self, actions: Array, space: Box) -> Array:
        radius = np.where(bounded_dimensions(space), space.high / 2 - space.low / 2, 1)
        shaken = actions + self._noise * radius * self._rng.standard_normal(actions.shape)
        shaken = shaken if space.low.dtype.kind == "f" else shaken.round()
        clipped: Array = shaken.clip(space.low, space.high).astype(dtype_of(space))
        return clipped
