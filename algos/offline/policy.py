"""The offline learners' policy: an actor, with the critics that judge the logged actions."""

import functools
import math
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from torch import Tensor, nn

from ...contracts import Array, Space, Spaces
from ..networks.action_range import Range
from ..networks.context import ForwardContext, run
from ..networks.fields import Mask, OneHots, vector_size
from ..networks.heads.base import Head
from ..networks.heads.continuous import Gaussian
from ..networks.heads.discrete import Categorical, MultiCategorical
from ..networks.inputs import make_input, reads
from ..networks.q_functions import Critic, make_actor, make_discrete_q
from ..policy import Actor, Policy
from ..spaces import mask_parts, spaces_fit
from .config import OfflineConfig

SAMPLING_STD = 0.1  # Of continuous actions that are not to be deterministic, with bounds of ±1.


class OfflinePolicy(Policy):
    """Its networks take the features `input(observations)`, and actions as `from_env` gives them.

    Its critics value rewards less `reward_mean`, in units of `reward_size`.
    """

    head: Head
    reward_mean: Tensor
    reward_size: Tensor

    def __init__(self, config: OfflineConfig, spaces: Spaces, critics: int, values: bool) -> None:
        """With `values`, it also has a state's value."""
        super().__init__(spaces)
        network, space = config.network, spaces.observation
        clip = config.observation_clip if config.normalize_observations else None
        self.input = make_input(space, network, clip)
        self.pi = make_actor(spaces, network, vector_size(spaces.action))
        if mask_parts(space) and not isinstance(spaces.action, Box):
            self.pi.append(Mask(space))
        one_hots = Spaces(space, Box(0, 1, (vector_size(spaces.action),)))
        judged = spaces if isinstance(spaces.action, Box) else one_hots
        self.critics = nn.ModuleList(Critic(judged, network) for _ in range(critics))
        self.vf = make_discrete_q(spaces, network, 1) if values else nn.Sequential()
        self.register_buffer("reward_mean", torch.zeros((), dtype=torch.float64))
        self.register_buffer("reward_size", torch.ones((), dtype=torch.float64))

    @abstractmethod
    def from_env(self, actions: Array) -> Array: ...

    @abstractmethod
    def cloning_losses(self, outputs: Tensor, actions: Tensor) -> Tensor:
        """How far the actor's outputs are from each of some actions, [n]."""

    @abstractmethod
    def critic_inputs(self, actions: Tensor) -> Tensor: ...

    def outputs(self, observations: Any) -> Tensor:
        """The actor's, which `head` makes actions of."""
        return run([*self.input, *self.pi], observations, ForwardContext(observations))

    def forward(self, observations: Any) -> Any:
        return self.head.to_env(self.head.mode(self.outputs(observations)))

    def q_values(self, features: Tensor, actions: Tensor, critics: int | None = None) -> Tensor:
        """[critics, n]. `critics` takes only the first so many."""
        inputs = self.critic_inputs(actions)
        return torch.stack([each(features, inputs) for each in list(self.critics)[:critics]])

    def least_value(self, features: Tensor, actions: Tensor) -> Tensor:
        return functools.reduce(torch.minimum, self.q_values(features, actions).unbind())

    def actor(self, batch_size: int) -> Actor:
        outputs, sample = self.on_arrays(self.outputs, batch_size, self), self.head.sampler()
        return lambda observations, noise: sample(outputs(observations), noise)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return self.head.draw_noise(rng, steps)

    def to_env(self, actions: Array) -> Array:
        converted: Array = self.head.to_env(actions)
        return converted

    def reads(self, path: tuple[str, ...]) -> bool:
        return reads(self.input, path) or reads(self.pi, path)

    def fitted_to(self, spaces: Spaces) -> Policy | None:
        """With no env, it has only the actions that were logged, and an env may offer more."""
        observes_alike = spaces_fit(Spaces(self.observation_space, spaces.action), spaces)
        fits = spaces.action == self.action_space or _lies_within(self.action_space, spaces.action)
        return self if observes_alike and fits else None


class AmountsPolicy(OfflinePolicy):
    """For `Box` actions, whose bounds count as ±1."""

    def __init__(self, config: OfflineConfig, spaces: Spaces, critics: int, values: bool) -> None:
        super().__init__(config, spaces, critics, values)
        assert isinstance(spaces.action, Box)
        self.head = _Squashed(spaces.action, math.log(SAMPLING_STD), "constant")
        self._range = Range(spaces.action)

    def from_env(self, actions: Array) -> Array:
        return self._range.undone(actions).astype(np.float32)

    def cloning_losses(self, outputs: Tensor, actions: Tensor) -> Tensor:
        return (self.head.mode(outputs) - actions).square().mean(1)

    def critic_inputs(self, actions: Tensor) -> Tensor:
        return actions


class _Squashed(Gaussian):
    def mode(self, outputs: Tensor) -> Tensor:
        return outputs.tanh()

    def sampler(self) -> Actor:
        return lambda outputs, normals: np.tanh(outputs) + np.float32(SAMPLING_STD) * normals


class ChoicesPolicy(OfflinePolicy):
    """For `Discrete` and `MultiDiscrete` actions, which count from 0."""

    def __init__(self, config: OfflineConfig, spaces: Spaces, critics: int, values: bool) -> None:
        super().__init__(config, spaces, critics, values)
        action: Any = spaces.action
        is_single = isinstance(action, Discrete)
        self.head = Categorical(action) if is_single else MultiCategorical(action)
        self.one_hots = OneHots(MultiDiscrete([action.n] if is_single else action.nvec))
        self._start, self._shape = action.start, (-1,) if is_single else (-1, action.nvec.size)

    def from_env(self, actions: Array) -> Array:
        counted: Array = (actions - self._start).astype(np.int64).reshape(self._shape)
        return counted

    def cloning_losses(self, outputs: Tensor, actions: Tensor) -> Tensor:
        return -self.head.log_prob(self.head(outputs), actions)

    def critic_inputs(self, actions: Tensor) -> Tensor:
        inputs: Tensor = self.one_hots(actions)
        return inputs


def make_offline_policy(
    config: OfflineConfig, spaces: Spaces, critics: int = 0, values: bool = False
) -> OfflinePolicy:
    kind = AmountsPolicy if isinstance(spaces.action, Box) else ChoicesPolicy
    return kind(config, spaces, critics, values)


def _lies_within(own: Space, offered: Space) -> bool:
    match own, offered:
        case Box(), Box() if own.low.dtype.kind != "f" or offered.low.dtype.kind == "f":
            ends = own.low, own.high
        case Discrete(), Discrete():
            ends = own.start, own.start + own.n - 1
        case MultiDiscrete(), MultiDiscrete() | Box():
            ends = own.start, own.start + own.nvec - 1
        case _:
            return False
    return all(np.asarray(each, offered.dtype) in offered for each in ends)
