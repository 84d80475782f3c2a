"""DQN's policy, which is greedy in its Q-function."""

from collections.abc import Mapping

import numpy as np
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from ...contracts import Array, Spaces
from ..networks.q_functions import make_discrete_q
from ..networks.torsos import Dense
from ..policy import Actor
from ..q_learning.policy import ReplayPolicy
from .config import DQNConfig


class GreedyPolicy(ReplayPolicy):
    action_layout = np.dtype(np.int64)

    def __init__(self, config: DQNConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        assert isinstance(spaces.action, Discrete)
        self._choices, self._start = int(spaces.action.n), int(spaces.action.start)
        layers = list(make_discrete_q(spaces, config.network, self._choices))
        # Dueling streams part before the last hidden layer. A user's network is one of each.
        fork = [0, 0, *(i for i, layer in enumerate(layers) if isinstance(layer, Dense))][-2]
        self.trunk, self.advantages = nn.Sequential(*layers[:fork]), nn.Sequential(*layers[fork:])
        self.state_value: nn.Module | None = None
        if config.dueling:
            self.state_value = nn.Sequential(
                *list(make_discrete_q(spaces, config.network, 1))[fork:]
            )

    def forward(self, observations: Tensor | Mapping[str, Tensor]) -> Tensor:
        return self.values(self.input(observations)).argmax(1) + self._start

    def values(self, features: Tensor) -> Tensor:
        """Q-values, [n, actions]."""
        shared = self.trunk(features)
        values: Tensor = self.advantages(shared)
        if self.state_value is not None:
            values = self.state_value(shared) + values - values.mean(1, keepdim=True)
        return values

    def own_actor(self, batch_size: int) -> Actor:
        advantages = self.array_function([*self.trunk, *self.advantages], batch_size)
        return lambda observations, _: advantages(observations).argmax(1)

    def uniform_actions(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.integers(self._choices, size=steps)

    def to_env(self, actions: Array) -> Array:
        return actions + self._start if self._start else actions
