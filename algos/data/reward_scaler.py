"""Scales on-policy rewards by running statistics, for `normalize_returns`."""

import numpy as np
import torch

from ...contracts import Array, Communicator
from ..functional.returns import discounted_sums
from ..networks.normalizers import Moments


class RewardScaler:
    """Divides rewards by the standard deviation of each lane's running discounted return."""

    per_env = ("running",)

    def __init__(self, lanes: int, gamma: float) -> None:
        self.moments = Moments(1)
        self.running = np.zeros(lanes)
        self._gamma = gamma

    def __call__(self, rewards: Array, ended: Array, valid: Array, comm: Communicator) -> Array:
        inflow = rewards * valid
        inflow[0] += self._gamma * self.running
        decays = self._gamma * ~np.roll(ended, 1, axis=0)
        returns = discounted_sums(inflow[::-1], decays[::-1])[::-1]  # Forwards in time.
        self.running = returns[-1] * ~ended[-1]
        self.moments.add(torch.from_numpy(returns[valid]), comm)
        scaled: Array = rewards / np.sqrt(float(self.moments.variance) + 1e-8)
        return scaled.clip(-10, 10)
