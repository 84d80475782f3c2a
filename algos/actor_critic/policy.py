"""The policy of the off-policy learners that have an actor and critics."""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array, Communicator, Spaces, State
from ..networks.action_range import range_of
from ..networks.critic_only import blanked
from ..networks.normalizers import Standardize
from ..networks.q_functions import Critic
from ..policy import Policy
from ..q_learning.policy import ReplayPolicy
from ..spaces import is_under
from .config import ActorCriticConfig


class ContinuousPolicy(ReplayPolicy):
    """An actor `pi` and its critics. Actions are in ±1, which stands for the env's bounds.

    With `critic_outputs`, such as a number of quantiles, each critic gives so many values.
    """

    pi: nn.Sequential

    def __init__(
        self, config: ActorCriticConfig, spaces: Spaces, critic_outputs: int | None = None
    ) -> None:
        super().__init__(config, spaces)
        self._range, self._critic_only = range_of(spaces.action), config.critic_only
        self.action_size = self.own_noise = self._range.size
        self.action_layout = np.dtype((np.float32, (self.action_size,)))
        self.critics = nn.ModuleList(
            Critic(spaces, config.network, critic_outputs) for _ in range(config.critics)
        )
        self.returns = Standardize(()) if config.normalize_returns else None
        # These critics only choose goals.
        self.ensemble = nn.ModuleList(
            Critic(spaces, config.network) for _ in range(config.vds.members)
        )

    @abstractmethod
    def mode(self, features: Tensor) -> Tensor:
        """The deterministic actions."""

    def forward(self, observations: Tensor | Mapping[str, Tensor]) -> Any:
        observations = blanked(observations, self.observation_space, self._critic_only)
        return self._range(self.mode(self.input(observations)))

    def reads(self, path: tuple[str, ...]) -> bool:
        return not is_under(path, self._critic_only) and super().reads(path)

    def values(self, features: Tensor, actions: Tensor, critics: int | None = None) -> Tensor:
        """Q-values in the units of the returns: [critics, n], or [critics, n, critic_outputs].

        `critics` takes only the first so many.
        """
        values = torch.stack([each(features, actions) for each in list(self.critics)[:critics]])
        return values / self.returns.scale + self.returns.mean if self.returns else values

    def least_value(self, features: Tensor, actions: Tensor, critics: int | None = None) -> Tensor:
        values = self.values(features, actions, critics)
        return functools.reduce(torch.minimum, values.unbind())

    @torch.no_grad()
    def update_returns(self, targets: Tensor, comm: Communicator, keep_values: bool) -> None:
        """`keep_values` is Pop-Art (van Hasselt et al., 2016)."""
        returns = self.returns
        assert returns is not None
        mean, scale = returns.mean.clone(), returns.scale.clone()
        returns.update(targets, comm)
        for critic in self.critics if keep_values else ():
            assert isinstance(critic, Critic)
            critic.output.weight.mul_(returns.scale / scale)
            critic.output.bias.div_(scale).add_(mean - returns.mean).mul_(returns.scale)

    def weights_from(self, other: Policy) -> State | None:
        """Either may have an ensemble that the other lacks."""
        ours, theirs = self.state_dict(), other.state_dict()
        shapes = [
            {name: each.shape for name, each in state.items() if not name.startswith("ensemble.")}
            for state in (ours, theirs)
        ]
        if shapes[0] != shapes[1] or repr(self.pi) != repr(other.pi):
            return None
        return {name: theirs.get(name, each) for name, each in ours.items()}

    def uniform_actions(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.uniform(-1, 1, (steps, self.action_size))

    def to_env(self, actions: Array) -> Array:
        scaled: Array = self._range(actions)
        return scaled

    def from_env(self, actions: Array) -> Array:
        return self._range.undone(actions)
