"""Distributions over choices."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiBinary, MultiDiscrete
from torch import Tensor
from torch.nn.functional import logsigmoid

from ....contracts import Array
from ...policy import Actor
from .base import Head

# The logit of what cannot be chosen. Unlike −∞, it gives 0 when multiplied by its probability.
IMPOSSIBLE = -1e9


class _Choices(Head):
    """The distribution is log-probabilities, with the alternatives along its last axis."""

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        # A mask rather than `gather`, whose gradient is a scatter that does not fuse.
        chosen = action[..., None] == torch.arange(distribution.shape[-1], device=action.device)
        return (distribution * chosen).flatten(1).sum(1)

    def entropy(self, distribution: Tensor) -> Tensor:
        return -(distribution.exp() * distribution).flatten(1).sum(1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        # Normalising again changes no value, and makes the Hessian in `new` the Fisher matrix.
        return (old.exp() * (old - new.log_softmax(-1))).flatten(1).sum(1)

    def mode(self, outputs: Tensor) -> Tensor:
        distribution: Tensor = self(outputs)
        return distribution.argmax(-1)

    def sample(self, distribution: Array, noise: Array) -> Array:
        """With Gumbel noise, the largest sum falls to each choice with its probability."""
        chosen: Array = (distribution + noise).argmax(-1)
        return chosen


class Categorical(_Choices):
    def __init__(self, space: "Discrete[np.int64]") -> None:
        super().__init__()
        self.size = int(space.n)
        self.start = int(space.start)

    def forward(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(-1)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.gumbel(size=(steps, self.size)).astype(np.float32)

    def sampler(self) -> Actor:
        return self.sample  # Logits need no normalising for that.

    def to_env(self, actions: Any) -> Any:
        return actions + self.start if self.start else actions


class MultiCategorical(_Choices):
    """Independent choices, each padded to as many alternatives as the largest has."""

    places: Tensor
    padding: Tensor

    def __init__(self, space: MultiDiscrete) -> None:
        super().__init__()
        counts = torch.tensor(space.nvec.ravel().tolist())
        self.size = int(counts.sum())
        self._start = space.start
        exists = torch.arange(int(counts.max())) < counts[:, None]
        places = exists.flatten().cumsum(0).view_as(exists) - 1
        self.register_buffer("places", places, persistent=False)
        self.register_buffer("padding", IMPOSSIBLE * ~exists, persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        if self.places.numel() > self.size:
            logits = logits[:, self.places] + self.padding
        return logits.reshape(-1, *self.places.shape).log_softmax(-1)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.gumbel(size=(steps, *self.places.shape)).astype(np.float32)

    def to_env(self, actions: Any) -> Any:
        start = actions.new_tensor(self._start) if isinstance(actions, Tensor) else self._start
        return actions.reshape(-1, *self._start.shape) + start


class Bernoulli(Head):
    """Independent switches with a logit each. An action above 0 counts as on."""

    def __init__(self, space: MultiBinary) -> None:
        super().__init__()
        self.size = math.prod(space.shape)
        self._shape = (-1, *space.shape)

    def forward(self, logits: Tensor) -> Tensor:
        return logits

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        return logsigmoid(torch.where(action > 0, distribution, -distribution)).sum(-1)

    def entropy(self, distribution: Tensor) -> Tensor:
        return _cross_entropy(distribution, distribution)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        return _cross_entropy(old, new) - _cross_entropy(old, old)

    def mode(self, outputs: Tensor) -> Tensor:
        return (outputs > 0).long()

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.logistic(size=(steps, self.size)).astype(np.float32)

    def sample(self, distribution: Array, noise: Array) -> Array:
        return (distribution + noise > 0).astype(np.int64)

    def sampler(self) -> Actor:
        return self.sample

    def to_env(self, actions: Any) -> Any:
        return actions.reshape(self._shape)


def _cross_entropy(old: Tensor, new: Tensor) -> Tensor:
    return -(old.sigmoid() * logsigmoid(new) + (-old).sigmoid() * logsigmoid(-new)).sum(-1)
