"""How a policy acts while it gathers experience."""

import numpy as np

from ...contracts import Array, Spaces
from ..policy import Actor, Policy
from .policy import ReplayPolicy


class Explorer(Policy):
    """The policy with a share of uniform actions that the learner sets."""

    def __init__(self, policy: ReplayPolicy) -> None:
        super().__init__(Spaces(policy.observation_space, policy.action_space))
        self.policy = policy
        self.epsilon = 1.0

    def own_actor(self, memory: Array) -> Actor:
        return self.policy.own_actor(len(memory))

    def actor_with(self, memory: Array) -> Actor:
        return self.policy.with_uniform_actions(self.own_actor(memory), self.epsilon)

    def actor(self, batch_size: int) -> Actor:
        return self.actor_with(self.initial_hidden_state(batch_size))

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return self.policy.draw_noise(rng, steps)

    def to_env(self, actions: Array) -> Array:
        return self.policy.to_env(actions)
