"""Running statistics of the discounted return, by which rewards are scaled."""

import numpy as np
import torch

from ...contracts import Array, Communicator
from ..functional.returns import discounted_sums
from ..networks.normalizers import Moments
from .rollout import Rollout


class RewardScaler:
    """Divides rewards by the standard deviation of each lane's running discounted return."""

    per_env = ("running",)

    def __init__(self, lanes: int, gamma: float) -> None:
        self.moments = Moments(1)
        self.running = np.zeros(lanes)
        self._gamma = gamma

    def __call__(self, rewards: Array, ended: Array, valid: Array, comm: Communicator) -> Array:
        self.add(rewards, ended, valid, comm)
        scaled: Array = rewards / np.sqrt(float(self.moments.variance) + 1e-8)
        return scaled.clip(-10, 10)

    def add(self, rewards: Array, ended: Array, valid: Array, comm: Communicator) -> Array:
        """Returns the running returns of the valid steps."""
        inflow = rewards * valid
        inflow[0] += self._gamma * self.running
        decays = self._gamma * ~np.roll(ended, 1, axis=0)
        returns: Array = discounted_sums(inflow[::-1], decays[::-1])[::-1]  # Forwards in time.
        self.running = returns[-1] * ~ended[-1]
        self.moments.add(torch.from_numpy(returns[valid]), comm)
        return returns[valid]


class ReturnScale(RewardScaler):
    """SimbaV2's (Lee et al., 2025): that deviation, or a fifth of the largest return if more."""

    def __init__(self, lanes: int, gamma: float) -> None:
        super().__init__(lanes, gamma)
        self.moments.forget_prior()
        self.largest, self.size = 0.0, 1.0

    def follow(self, rollout: Rollout, comm: Communicator) -> None:
        ended = rollout.terminated | rollout.truncated
        returns = self.add(rollout.rewards, ended, rollout.valid, comm)
        largest = np.zeros(comm.size)
        largest[comm.rank] = np.abs(returns).max(initial=self.largest)
        self.largest = float(comm.sum(largest).max())
        std = max(float(self.moments.variance), 0) ** 0.5
        self.size = max(std, self.largest / 5) or 1.0
