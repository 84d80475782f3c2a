"""Action distributions. A head turns a network's outputs into a distribution's parameters."""

import math
from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from ...contracts import Array, Space
from ..policy import Actor

Actions = TypeVar("Actions", Tensor, "Array")


class Head(nn.Module, ABC):
    """Distributions are plain tensors of parameters, one row a sample, so they can be compiled."""

    size: int

    @abstractmethod
    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self, distribution: Tensor) -> Tensor: ...

    @abstractmethod
    def kl(self, old: Tensor, new: Tensor) -> Tensor: ...

    @abstractmethod
    def mode(self, outputs: Tensor) -> Tensor: ...

    @abstractmethod
    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array: ...

    @abstractmethod
    def sampler(self) -> Actor:
        """From the network's outputs and noise to actions."""

    @abstractmethod
    def to_env(self, actions: Actions) -> Actions: ...


class Categorical(Head):
    def __init__(self, space: "Discrete[np.int64]") -> None:
        super().__init__()
        self.size = int(space.n)
        self.start = int(space.start)

    def forward(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(-1)

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        # A mask rather than `gather`, whose gradient is a scatter that does not fuse.
        chosen = action[:, None] == torch.arange(self.size, device=action.device)
        return (distribution * chosen).sum(-1)

    def entropy(self, distribution: Tensor) -> Tensor:
        return -(distribution.exp() * distribution).sum(-1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        # Normalising again changes no value, and makes the Hessian in `new` the Fisher matrix.
        return (old.exp() * (old - new.log_softmax(-1))).sum(-1)

    def mode(self, outputs: Tensor) -> Tensor:
        return outputs.argmax(-1)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.gumbel(size=(steps, self.size)).astype(np.float32)

    def sampler(self) -> Actor:
        return lambda logits, gumbel: (logits + gumbel).argmax(-1)

    def to_env(self, actions: Actions) -> Actions:
        return actions + self.start if self.start else actions


class Gaussian(Head):
    """Independent normals with a learned spread. ±1 stands for each dimension's own bounds."""

    def __init__(self, space: Box, log_std: float) -> None:
        super().__init__()
        self.size = math.prod(space.shape)
        self.log_std = nn.Parameter(torch.full((self.size,), float(log_std)))
        self._shape = (-1, *space.shape)
        low, high = space.low.reshape(1, -1), space.high.reshape(1, -1)
        # Envs write "unbounded" as infinity or as the largest float.
        bounded = (low > -1e30) & (high < 1e30)
        start, end = np.where(bounded, low, -1), np.where(bounded, high, 1)
        self._range = ((end + start) / 2, (end - start) / 2, low, high)
        self._rescales = bool((start != -1).any() or (end != 1).any())

    def forward(self, mean: Tensor) -> Tensor:
        return torch.stack([mean, self.log_std.expand_as(mean)], 1)

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        mean, log_std = distribution.unbind(1)
        z = (action - mean) * (-log_std).exp()
        return -(z.square() / 2 + log_std + math.log(2 * math.pi) / 2).sum(-1)

    def entropy(self, distribution: Tensor) -> Tensor:
        _, log_std = distribution.unbind(1)
        return (log_std + math.log(2 * math.pi * math.e) / 2).sum(-1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        (old_mean, old_log_std), (mean, log_std) = old.unbind(1), new.unbind(1)
        spread = ((2 * old_log_std).exp() + (old_mean - mean).square()) / (2 * log_std).exp()
        return (log_std - old_log_std + (spread - 1) / 2).sum(-1)

    def mode(self, outputs: Tensor) -> Tensor:
        return outputs

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.standard_normal((steps, self.size), np.float32)

    def sampler(self) -> Actor:
        std = self.log_std.exp().numpy(force=True)[None]
        return lambda mean, normal: mean + std * normal

    def to_env(self, actions: Actions) -> Actions:
        library: Any
        if isinstance(actions, Tensor):
            library, (centre, radius, low, high) = torch, map(actions.new_tensor, self._range)
        else:
            library, (centre, radius, low, high) = np, self._range
        if self._rescales:
            actions = centre + radius * actions
        clipped: Actions = library.minimum(library.maximum(actions, low), high)
        return clipped.reshape(self._shape)


def make_head(space: Space, log_std: float) -> Head:
    if isinstance(space, Discrete):
        return Categorical(space)
    assert isinstance(space, Box)
    return Gaussian(space, log_std)
