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
    """With `critic_outputs`, such as a number of quantiles, an action's value is their mean."""

    action_layout = np.dtype(np.int64)

    def __init__(
        self, config: DQNConfig, spaces: Spaces, critic_outputs: int | None = None
    ) -> None:
        super().__init__(config, spaces)
        assert isinstance(spaces.action, Discrete)
        self._choices, self._start = int(spaces.action.n), int(spaces.action.start)
        self._critic_outputs, size = critic_outputs, critic_outputs or 1
        layers = list(make_discrete_q(spaces, config.network, self._choices * size))
        # Dueling streams part before the last hidden layer. A user's network is one of each.
        fork = [0, 0, *(i for i, layer in enumerate(layers) if isinstance(layer, Dense))][-2]
        self.trunk, self.advantages = nn.Sequential(*layers[:fork]), nn.Sequential(*layers[fork:])
        self.state_value: nn.Module | None = None
        if config.dueling:
            self.state_value = nn.Sequential(
                *list(make_discrete_q(spaces, config.network, size))[fork:]
            )

    def forward(self, observations: Tensor | Mapping[str, Tensor]) -> Tensor:
        values = self.values(self.input(observations))
        return (values.mean(2) if self._critic_outputs else values).argmax(1) + self._start

    def values(self, features: Tensor) -> Tensor:
        """Q-values: [n, actions], or [n, actions, critic_outputs]."""
        shared = self.trunk(features)
        values = self._by_action(self.advantages(shared))
        if self.state_value is not None:
            state_value = self._by_action(self.state_value(shared))
            values = state_value + values - values.mean(1, keepdim=True)
        return values

    def own_actor(self, batch_size: int) -> Actor:
        advantages = self.array_function([*self.trunk, *self.advantages], batch_size)
        if self._critic_outputs:
            shape = (-1, self._choices, self._critic_outputs)
            return lambda observations, _: advantages(observations).reshape(shape).mean(2).argmax(1)
        return lambda observations, _: advantages(observations).argmax(1)

    def uniform_actions(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.integers(self._choices, size=steps)

    def to_env(self, actions: Array) -> Array:
        return actions + self._start if self._start else actions

    def _by_action(self, outputs: Tensor) -> Tensor:
        return outputs.unflatten(1, (-1, self._critic_outputs)) if self._critic_outputs else outputs
