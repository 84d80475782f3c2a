"""Exploration noise that keeps its value for a while, as in εz-greedy (Dabney et al., 2021).

Noise that is drawn anew in each step averages out, and never pushes one way for long. The lengths
follow a power law, so that some suit the env whatever time its step stands for.
"""

import math

import numpy as np
from gymnasium.spaces import Box

from ...contracts import Array, Communicator, Spaces
from ..options import HeldNoiseConfig
from ..policy import Actor, Policy
from ..spaces import parts_of
from .rollout import Rollout

_EXPONENT = 1.5
_LONGEST = 64


class NoiseHolding:
    """Decides in which share of the steps the noise is held."""

    def __init__(self, config: HeldNoiseConfig) -> None:
        self._config, self.share, self.terminations = config, config.share, 0

    def schedule(self, progress: float) -> None:
        config = self._config
        used = (
            progress / (config.decay or math.inf),
            self.terminations / (config.terminations or math.inf),
        )
        self.share = config.share * max(1 - max(used), 0)

    def applied_to(self, policy: Policy) -> Policy:
        if not self._config.share:
            return policy
        has_amounts = any(isinstance(each, Box) for each in parts_of(policy.action_space).values())
        return HeldNoise(policy, self.share * (1 if has_amounts else self._config.discrete_factor))

    def count(self, rollout: Rollout, comm: Communicator) -> None:
        if self.share and self._config.terminations:
            own = np.array([rollout.terminated[rollout.valid].sum()])
            self.terminations += int(comm.sum(own)[0])


class HeldNoise(Policy):
    """Another policy, whose noise is held in a `share` of the steps."""

    def __init__(self, policy: Policy, share: float) -> None:
        super().__init__(Spaces(policy.observation_space, policy.action_space))
        self.policy, self.share = policy, share
        self.hidden_state_size = policy.hidden_state_size

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        """[steps, 3, …]: fresh noise, held noise, and the coin that picks one for a stretch."""
        fresh = self.policy.draw_noise(rng, steps)
        lengths = rng.zipf(_EXPONENT, steps).clip(max=_LONGEST)
        firsts = (lengths.cumsum() - lengths).repeat(lengths)[:steps]
        coins = rng.random((steps, *[1] * (fresh.ndim - 1)), np.float32)[firsts]
        return np.stack(np.broadcast_arrays(fresh, fresh[firsts], coins), 1)

    def actor(self, batch_size: int) -> Actor:
        return self.actor_with(self.initial_hidden_state(batch_size))

    def actor_with(self, hidden_state: Array) -> Actor:
        act, share = self.policy.actor_with(hidden_state), self.share
        if not share:
            return lambda observations, noise: act(observations, noise[:, 0])
        return lambda observations, noise: act(
            observations, np.where(noise[:, 2] < share, noise[:, 1], noise[:, 0])
        )

    def initial_hidden_state(self, batch_size: int) -> Array:
        return self.policy.initial_hidden_state(batch_size)

    def to_env(self, actions: Array) -> Array:
        return self.policy.to_env(actions)
