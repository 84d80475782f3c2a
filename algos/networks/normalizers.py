"""Running statistics of the batch pooled over all ranks."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array, Communicator

_PRIOR = 0.01  # Before any data, the statistics are those of this many standard normal samples.
_CHUNK_ELEMENTS = 2**18
RESOLUTION = 1e-6  # A float32 that varies by less than this share of its size counts as constant.


class Moments(nn.Module):
    """The count, sum and sum of squares of everything seen."""

    sums: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        sums = torch.full((3, size), _PRIOR, dtype=torch.float64)
        sums[1] = 0
        self.register_buffer("sums", sums)

    def add(self, samples: Tensor, comm: Communicator) -> None:
        new = torch.zeros_like(self.sums)
        new[0] = len(samples)
        size = new.shape[1]
        for chunk in samples.reshape(-1, size).split(max(_CHUNK_ELEMENTS // size, 1)):
            wide = chunk.double()
            new[1] += wide.sum(0)
            new[2] += wide.square().sum(0)
        self.sums += torch.from_numpy(comm.sum(new.cpu().numpy())).to(new.device)

    def forget_prior(self) -> None:
        """It is in the units of a standard normal, which the samples need not be."""
        if not self.count:
            self.sums.zero_()

    @property
    def count(self) -> int:
        return int(self.sums[0, 0])

    @property
    def mean(self) -> Tensor:
        return self.sums[1] / self.sums[0].clamp(min=_PRIOR)

    @property
    def variance(self) -> Tensor:
        return self.sums[2] / self.sums[0].clamp(min=_PRIOR) - self.mean.square()


class Standardize(nn.Module):
    """Casts observations to float32, subtracts their mean and scales them, feature by feature."""

    mean: Tensor
    scale: Tensor

    def __init__(self, shape: tuple[int, ...], scale: float = 1.0) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.full(shape, scale))
        self.moments = Moments(self.mean.numel())

    def forward(self, observations: Tensor) -> Tensor:
        return observations.to(torch.float32, copy=True).sub_(self.mean).mul_(self.scale)

    def update(
        self, observations: Tensor, comm: Communicator, smallest_std: float | None = 0.1
    ) -> None:
        """With no `smallest_std`, units play no part, and what has never varied becomes 0."""
        if smallest_std is None:
            self.moments.forget_prior()
        self.moments.add(observations, comm)
        mean, variance = self.moments.mean, self._variance()
        if smallest_std is None:
            scale = variance.rsqrt().where(variance > (RESOLUTION * mean).square(), 0)
        else:
            scale = variance.clamp(min=smallest_std**2).rsqrt()
        self.mean.copy_(mean.view_as(self.mean))
        self.scale.copy_(scale.view_as(self.scale))

    def _variance(self) -> Tensor:
        return self.moments.variance


class StandardizeImages(Standardize):
    """Each pixel loses its own mean, which removes the background, and all share one scale.

    The few pixels that move stand far out from the rest, so the scale is four standard deviations.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape, scale=1 / 255)

    def _variance(self) -> Tensor:
        variance = self.moments.variance
        return (4**2 * variance.mean()).clamp(min=1).expand_as(variance)


def start_blind(network: nn.Module, comm: Communicator) -> None:
    """Until their first update its normalisers give 0, and not numbers in the env's units."""
    for layer in network.modules():
        if isinstance(layer, Standardize) and not isinstance(layer, StandardizeImages):
            layer.update(layer.mean[None][:0], comm, smallest_std=None)


def standardized(values: Array, valid: Array, comm: Communicator, smallest_std: float = 0) -> Array:
    """Values with mean 0 and standard deviation 1 over the valid ones of all ranks."""
    mean = pooled_mean(values[valid], comm)
    variance = pooled_mean(np.square(values[valid] - mean), comm)
    return (values - mean) / max(math.sqrt(variance) + 1e-8, smallest_std)


def pooled_mean(values: Array, comm: Communicator) -> float:
    total, count = comm.sum(np.array([values.sum(dtype=float), values.size]))
    return float(total / max(count, 1))
