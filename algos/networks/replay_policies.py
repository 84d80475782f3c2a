"""What the off-policy learners' policies share. A policy holds all that is trained."""

import functools
import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from ...contracts import Array, Communicator, Spaces, State
from ..actor_critic.config import ActorCriticConfig
from ..backend.acting import Forward, array_function
from ..policy import Actor, Policy
from ..q_learning.config import OffPolicyConfig
from .config import NetworkConfig
from .heads.continuous import Range
from .inputs import make_input
from .normalizers import Standardize
from .q_functions import Critic
from .replay_observations import NetworkView


class ReplayPolicy(Policy):
    """Its networks take `input(view(observations))`.

    A step's noise is a coin, a uniform action for when the coin says so, and `own_noise` normals.
    """

    # The dtype, with its shape, of the actor's actions, as replay keeps them.
    action_layout: np.dtype[Any]
    own_noise = 0

    def __init__(self, config: OffPolicyConfig, spaces: Spaces) -> None:
        super().__init__(spaces)
        self.view = NetworkView(spaces.observation, config.network.unhidden)
        self.network_space = self.view.space
        clip = config.observation_clip if config.normalize_observations else None
        encoder = NetworkConfig(encoder=config.network.encoder)
        self.input = make_input(self.network_space, encoder, clip)
        self._epsilon = config.epsilon

    @abstractmethod
    def own_actor(self, batch_size: int) -> Actor:
        """The network's choice, given `own_noise` normals."""

    @abstractmethod
    def uniform_actions(self, rng: np.random.Generator, steps: int) -> Array: ...

    def actor(self, batch_size: int) -> Actor:
        return self.with_uniform_actions(self.own_actor(batch_size), self._epsilon)

    def reads(self, path: tuple[str, ...]) -> bool:
        return path in self.view.sizes

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        coins, uniform = rng.random(steps), self.uniform_actions(rng, steps)
        normals = rng.standard_normal((steps, self.own_noise))
        return np.column_stack([coins, uniform, normals]).astype(np.float32)

    def with_uniform_actions(self, own: Actor, epsilon: float) -> Actor:
        """`own` gets the noise behind the uniform action. A coin of 0 never picks that."""
        layout = self.action_layout
        split = 1 + math.prod(layout.shape)

        def act(observations: Array, noise: Array) -> Array:
            actions = own(observations, noise[:, split:])
            if epsilon and (picked := noise[:, 0] > 1 - epsilon).any():
                actions[picked] = noise[picked, 1:split].reshape(-1, *layout.shape)
            return actions

        return act

    def array_function(self, layers: Iterable[nn.Module], batch_size: int) -> Forward:
        """From raw observations, through `input` and some layers."""
        forward = array_function(self, [*self.input, *layers], batch_size)
        if self.network_space is self.observation_space:
            return forward
        return lambda observations: forward(self.view(observations))

    def features(self, observations: Tensor | Mapping[str, Tensor]) -> Tensor:
        """`input`, for observations as `forward` gets them."""
        if isinstance(observations, Mapping):
            parts = self.view.vectors(observations)
            observations = torch.cat([each.float() for each in parts], 1)
        features: Tensor = self.input(observations)
        return features


class ContinuousPolicy(ReplayPolicy):
    """An actor `pi` and its critics. Actions are in ±1, which stands for the env's bounds."""

    pi: nn.Sequential

    def __init__(self, config: ActorCriticConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        action = spaces.action
        assert isinstance(action, Box)
        self.action_size = self.own_noise = math.prod(action.shape)
        self.action_layout = np.dtype((np.float32, (self.action_size,)))
        self._range = Range(action)
        self.critics = nn.ModuleList(
            Critic(self.network_space, config.network, self.action_size)
            for _ in range(config.critics)
        )
        self.returns = Standardize(()) if config.normalize_returns else None
        # These critics only choose goals.
        self.ensemble = nn.ModuleList(
            Critic(self.network_space, config.network, self.action_size)
            for _ in range(config.vds.members)
        )

    @abstractmethod
    def mode(self, features: Tensor) -> Tensor:
        """The actions without noise."""

    def forward(self, observations: Tensor | Mapping[str, Tensor]) -> Tensor:
        actions: Tensor = self._range(self.mode(self.features(observations)))
        return actions

    def values(self, features: Tensor, actions: Tensor, critics: int | None = None) -> Tensor:
        """A row for each critic, or for the first few, in the units of the returns."""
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
