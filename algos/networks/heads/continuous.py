"""Distributions over a `Box`. Their actions count each dimension's own bounds as ±1."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, MultiBinary, MultiDiscrete
from torch import Tensor, distributions, nn

from ....contracts import Array
from ...policy import Actor
from ..action_range import Range
from ..config import StdKind
from .base import Head
from .discrete import Bernoulli, MultiCategorical

_LOG_STD_RANGE = (-5.0, 2.0)
_EDGE = 1e-6  # At the very ends of its range, a Beta distribution's density is 0 or infinite.


class Gaussian(Head):
    """A diagonal Gaussian. The distribution is the means and the log standard deviations."""

    log_std: Tensor

    def __init__(
        self,
        space: Box,
        log_std: float,
        std_kind: StdKind = "learned",
        sigmoid: float | None = None,
    ) -> None:
        super().__init__()
        self._dimensions = math.prod(space.shape)
        self.size = self._dimensions * (2 if std_kind == "state" else 1)
        self._std_kind, self._sigmoid, self._range = std_kind, sigmoid, Range(space)
        first = torch.full((self._dimensions,), float(log_std))
        self.log_std = nn.Parameter(first) if std_kind == "learned" else nn.Buffer(first)

    def forward(self, outputs: Tensor) -> Tensor:
        mean, log_std = self.mode(outputs), self.log_std
        if self._std_kind == "state":
            log_std = (log_std + outputs[:, self._dimensions :]).clamp(*_LOG_STD_RANGE)
        return torch.stack([mean, log_std.expand_as(mean)], 1)

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        mean, log_std = distribution.unbind(1)
        z = (action - mean) * (-log_std).exp()
        return -(z.square() / 2 + log_std + math.log(2 * math.pi) / 2).sum(-1)

    def entropy(self, distribution: Tensor) -> Tensor:
        _, log_std = distribution.unbind(1)
        return (log_std + math.log(2 * math.pi * math.e) / 2).sum(-1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        (old_mean, old_log_std), (mean, log_std) = old.unbind(1), new.unbind(1)
        ratio = ((2 * old_log_std).exp() + (old_mean - mean).square()) / (2 * log_std).exp()
        return (log_std - old_log_std + (ratio - 1) / 2).sum(-1)

    def mode(self, outputs: Tensor) -> Tensor:
        mean = outputs[:, : self._dimensions] if self._std_kind == "state" else outputs
        return 2 * (self._sigmoid * mean).sigmoid() - 1 if self._sigmoid else mean

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return rng.standard_normal((steps, self._dimensions), np.float32)

    def sample(self, distribution: Array, noise: Array) -> Array:
        drawn: Array = distribution[:, 0] + np.exp(distribution[:, 1]) * noise
        return drawn

    def sampler(self) -> Actor:
        if self._std_kind == "state" or self._sigmoid:
            return super().sampler()
        std = self.log_std.exp().numpy(force=True)[None]
        return lambda mean, normal: mean + std * normal

    def to_env(self, actions: Any) -> Any:
        return self._range(actions)


class Beta(Head):
    """The distribution is α and β. The deterministic action is the mean."""

    def __init__(self, space: Box, floor: float) -> None:
        super().__init__()
        self.size, self._range, self._floor = 2 * math.prod(space.shape), Range(space), floor

    def forward(self, outputs: Tensor) -> Tensor:
        positive: Tensor = nn.functional.softplus(outputs) + self._floor
        return positive.reshape(-1, 2, self.size // 2)

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        density: Tensor = _beta(distribution).log_prob((action + 1) / 2) - math.log(2)
        return density.sum(-1)

    def entropy(self, distribution: Tensor) -> Tensor:
        entropy: Tensor = _beta(distribution).entropy() + math.log(2)
        return entropy.sum(-1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        divergence: Tensor = distributions.kl_divergence(_beta(old), _beta(new))
        return divergence.sum(-1)

    def mode(self, outputs: Tensor) -> Tensor:
        alpha, beta = self.forward(outputs).unbind(1)
        return (alpha - beta) / (alpha + beta)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        """Seeds, because how many numbers a sample takes depends on α and β."""
        return rng.integers(1, 2**24, (steps, 2)).astype(np.float32)

    def sample(self, distribution: Array, noise: Array) -> Array:
        drawn = [
            np.random.default_rng(seed).beta(alpha, beta) if any(seed) else alpha / (alpha + beta)
            for (alpha, beta), seed in zip(distribution, noise.astype(int).tolist(), strict=True)
        ]
        actions: Array = 2 * np.array(drawn, np.float32).clip(_EDGE, 1 - _EDGE) - 1
        return actions

    def to_env(self, actions: Any) -> Any:
        return self._range(actions)


def _beta(distribution: Tensor) -> distributions.Beta:
    alpha, beta = distribution.unbind(1)
    return distributions.Beta(alpha, beta, validate_args=False)


class Extremes(Bernoulli):
    """Each dimension at its lower or its upper bound. The deterministic action is the mean."""

    def __init__(self, space: Box) -> None:
        super().__init__(MultiBinary(math.prod(space.shape)))
        self._range = Range(space)

    def mode(self, outputs: Tensor) -> Tensor:
        return (outputs / 2).tanh()

    def sample(self, distribution: Array, noise: Array) -> Array:
        return np.where(noise, np.copysign(1, distribution + noise), np.tanh(distribution / 2))

    def to_env(self, actions: Any) -> Any:
        return self._range(actions)


class Levels(MultiCategorical):
    """Each dimension's range, cut into evenly spaced levels."""

    def __init__(self, space: Box, levels: int) -> None:
        super().__init__(MultiDiscrete([levels] * math.prod(space.shape)))
        self._gap, self._range = 2 / (levels - 1), Range(space)

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        return super().log_prob(distribution, ((action + 1) / self._gap).round())

    def mode(self, outputs: Tensor) -> Tensor:
        return super().mode(outputs) * self._gap - 1

    def sample(self, distribution: Array, noise: Array) -> Array:
        return (super().sample(distribution, noise) * self._gap - 1).astype(np.float32)

    def to_env(self, actions: Any) -> Any:
        return self._range(actions)
