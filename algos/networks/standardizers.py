"""Standardisation that goes by the kind of a feature."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...contracts import Communicator
from ..spaces import bounded_dimensions, channels_first
from .normalizers import RESOLUTION, Standardize


class StandardizeAmounts(Standardize):
    """Leaves flags and one-hots as they are, since a rare 1 would stand far out from the rest."""

    flags: Tensor

    def __init__(self, flags: list[bool]) -> None:
        super().__init__((len(flags),))
        self.register_buffer("flags", torch.tensor(flags), persistent=False)

    def update(self, *arguments: Any, **named: Any) -> None:
        super().update(*arguments, **named)
        self.mean.masked_fill_(self.flags, 0)
        self.scale.masked_fill_(self.flags, 1)


class StandardizeChannels(Standardize):
    """For images in any units, such as depths. It treats each channel as bytes are treated.

    Until the first update, a channel's bounds become 0 and 1. One that has none is held at 0.
    """

    def __init__(self, space: Any, will_update: bool) -> None:
        super().__init__(space.shape)
        channel_axis = -3 if channels_first(space) else -1 if len(space.shape) > 2 else None
        self._axes = tuple(at for at in range(-len(space.shape), 0) if at != channel_axis)
        bounded = bounded_dimensions(space).all(self._axes, keepdims=True)
        low = np.where(bounded, space.low.min(self._axes, keepdims=True), 0).astype(float)
        width = np.where(bounded, space.high.max(self._axes, keepdims=True), 0) - low
        scale = np.divide(1, width, out=np.full_like(width, not will_update), where=width > 0)
        self.mean.copy_(torch.from_numpy(low))
        self.scale.copy_(torch.from_numpy(scale))

    def update(
        self, observations: Tensor, comm: Communicator, smallest_std: float | None = None
    ) -> None:
        """`smallest_std` is in units, and so plays no part."""
        self.moments.forget_prior()
        self.moments.add(observations, comm)
        mean, variance = (
            each.view_as(self.mean) for each in (self.moments.mean, self.moments.variance)
        )
        variance, size = (each.mean(self._axes, keepdim=True) for each in (variance, mean.square()))
        self.mean.copy_(mean)
        self.scale.copy_((variance.rsqrt() / 4).where(variance > RESOLUTION**2 * size, 0))
