"""DQN's policy, which is greedy in its Q-function."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor, nn

from ...contracts import Array, Spaces
from ..backend.transfer import as_tensor
from ..networks.fields import Allowed
from ..networks.inputs import reads
from ..networks.q_functions import make_discrete_q
from ..networks.torsos import Dense
from ..policy import Actor
from ..q_learning.policy import ReplayPolicy
from .branches import Branches
from .config import DQNConfig


class GreedyPolicy(ReplayPolicy):
    """With `critic_outputs`, such as a number of quantiles, an action's value is their mean."""

    def __init__(
        self, config: DQNConfig, spaces: Spaces, critic_outputs: int | None = None
    ) -> None:
        super().__init__(config, spaces)
        self.branches = Branches(spaces.action)
        self.action_layout, self._choices = self.branches.layout, sum(self.branches.sizes)
        self.mask = Allowed(spaces.observation)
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

    def forward(self, observations: Tensor | Mapping[str, Tensor]) -> Any:
        values = self.values(self.input(observations))
        return self.branches.to_env(self.greedy(values, observations))

    def greedy(self, values: Tensor, observations: Any) -> Tensor:
        """The best actions that the observations' masks allow, as replay keeps them."""
        values = values.mean(2) if self._critic_outputs else values
        if self.mask:
            values = values.masked_fill(~self.branches.allowed(self.mask(observations)), -math.inf)
        actions: Tensor = self.branches.best(values)
        return actions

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
        best, is_masked = self.branches.best, bool(self.mask)

        def act(observations: Array, noise: Array) -> Array:
            values = advantages(observations)
            if self._critic_outputs:
                values = values.reshape(-1, self._choices, self._critic_outputs).mean(2)
            if is_masked:
                values = np.where(self._allowed(observations), values, -math.inf)
            actions: Array = best(values)
            return actions

        return act

    def uniform_actions(self, rng: np.random.Generator, steps: int) -> Array:
        """Under a mask they are fractions, since what is allowed is not known yet."""
        sizes = self.branches.sizes
        if self.mask or len(sizes) > 1:
            return rng.random((steps, len(sizes)))
        return rng.integers(self._choices, size=steps)

    def drawn_actions(self, observations: Array, draws: Array) -> Array:
        if self.mask or len(self.branches.sizes) > 1:
            return self.branches.pick(self._allowed(observations), draws)
        return super().drawn_actions(observations, draws)

    def to_env(self, actions: Array) -> Array:
        own: Array = self.branches.to_env(actions)
        return own

    def from_env(self, actions: Array) -> Array:
        return self.branches.from_env(actions)

    def reads(self, path: tuple[str, ...]) -> bool:
        return super().reads(path) or reads(self.mask, path)

    def _allowed(self, observations: Array) -> Array:
        if not self.mask:
            return np.ones((len(observations), self._choices), bool)
        return self.branches.allowed(self.mask(as_tensor(observations))).numpy()

    def _by_action(self, outputs: Tensor) -> Tensor:
        return outputs.unflatten(1, (-1, self._critic_outputs)) if self._critic_outputs else outputs
