"""The units in which an on-policy critic learns, for `normalize_values`."""

import math

import numpy as np

from ...contracts import Array, Communicator
from ..functional.returns import discounted_sums
from ..networks.normalizers import RESOLUTION, pooled_mean
from .rollout import Rollout

_MEMORY = 300  # In gradient steps, of which the critic needs some to follow a change of units.


class ValueUnits:
    """A value of v stands for a return of `mean` + v · `std`. Both follow the recent returns."""

    def __init__(self, gamma: float, comm: Communicator) -> None:
        self._gamma, self._comm = gamma, comm
        self.mean = self.std = 0.0

    def rewards(self, rollout: Rollout) -> Array:
        """Those whose returns are in these units."""
        gamma, rewards, valid = self._gamma, rollout.rewards, rollout.valid
        if not self.std:
            sums = discounted_sums(rewards * valid, gamma * rollout.goes_on())
            self._follow(sums[valid], share=1.0)
        return (rewards - self.mean * (1 - gamma * ~rollout.terminated)) / (self.std or 1)

    def move(self, returns: Array, updates: float) -> tuple[float, float]:
        """Towards some returns in these units. Returns the factor and the shift into the new."""
        mean, std = self.mean, self.std
        if not std:  # No reward has come yet.
            return 1.0, 0.0
        self._follow(mean + std * returns, share=1 - math.exp(-updates / _MEMORY))
        return std / self.std, (mean - self.mean) / self.std

    def _follow(self, returns: Array, share: float) -> None:
        mean = pooled_mean(returns, self._comm)
        variance = pooled_mean(np.square(returns - mean), self._comm)
        variance += (1 - share) * (mean - self.mean) ** 2
        self.mean += share * (mean - self.mean)
        std = math.sqrt((1 - share) * self.std**2 + share * variance)
        self.std = max(std, RESOLUTION * abs(self.mean), self.std / 2)
