"""A limit on the episodes' mean cost, by a Lagrange multiplier under PID control.

Stooke et al., 2020, "Responsive Safety in Reinforcement Learning by PID Lagrangian Methods".
The priced cost joins the env's reward, so one value function learns both, where the paper has two.
"""

import math
from typing import Any

import numpy as np
from torch import Tensor

from ...contracts import Array, ConfigError, Envs, Metrics, NonNegative, Positive, RunError, Spaces
from ..backend.updater import Batch
from ..component import Component
from ..config import OnPolicyConfig
from .config import COST_KEY

# The share of the limit that it steers for, since the cost swings about its target.
_AIM = 0.97
_LARGEST_MULTIPLIER = 1000.0
_LARGEST_ERROR = 1.0
# That of the mean cost which the controller is given, relative to the limit.
_STANDARD_ERROR = 0.2
# So that a return which hardly varies still gives the cost a price.
_SMALLEST_SPREAD = 0.01


class Controller:
    """From the relative excess of cost to the multiplier. Its unit of time is the run's budget."""

    def __init__(self, kp: float, ki: float, kd: float, smoothing: float) -> None:
        self.kp, self.ki, self.kd, self.smoothing = kp, ki, kd, smoothing
        self.integral = self.multiplier = 0.0
        # The error as it was `smoothing` ago, by a moving average.
        self.lagged: float | None = None

    def step(self, error: float, elapsed: float) -> None:
        error, ceiling = min(error, _LARGEST_ERROR), math.log1p(_LARGEST_MULTIPLIER)
        lagged = error if self.lagged is None else self.lagged
        self.lagged = error + (lagged - error) * math.exp(-elapsed / self.smoothing)
        self.integral = min(max(self.integral + self.ki * error * elapsed, 0), ceiling)
        # As in the paper, it brakes a rise of the cost, and does not hinder a fall.
        rise = max(error - self.lagged, 0) / self.smoothing
        output = self.kp * error + self.integral + self.kd * rise
        # Large multipliers move by factors, so one set of gains reaches any size.
        self.multiplier = math.expm1(min(max(output, 0), ceiling))


class CostLimit(Component):
    """Learns from (reward − λ · unit · cost) / (1 + λ), and raises λ while the cost is too high.

    The unit is the returns' spread over the costs' size, which makes λ a pure number.
    """

    per_env = ("returns", "costs")

    def __init__(
        self,
        limit: NonNegative,
        key: str = COST_KEY,
        kp: NonNegative = 1.0,
        ki: NonNegative = 12.0,
        kd: NonNegative = 0.01,
        smoothing: Positive = 0.04,
    ) -> None:
        self.limit, self.info_keys = limit, (key,)
        self.controller = Controller(kp, ki, kd, smoothing)

    def check(self, config: Any, spaces: Spaces) -> None:
        if getattr(getattr(config, "demonstrations", None), "file", None):
            raise ConfigError(
                "cost_limit knows no costs for these steps. Leave out one of the two.",
                "algo.demonstrations.file",
            )

    def setup(self, learner: Any, envs: Envs) -> None:
        self.comm = learner.context.comm
        # Of each env's episode so far.
        self.returns, self.costs = np.zeros(len(envs.indices)), np.zeros(len(envs.indices))
        # Sums over all episodes, and the same with older ones fading: see `_ended_episodes`.
        self.overall, self.recent = np.zeros(5), np.zeros(5)
        self.unit = self.progress = self.controlled_at = 0.0
        # `update` follows the learning there, and λ would always be of the policy before.
        self.is_on_policy = isinstance(learner.config, OnPolicyConfig)

    def rewards(self, transitions: Batch) -> Tensor:
        if self.is_on_policy:
            self._observe(transitions)
        multiplier = self.controller.multiplier
        penalties = multiplier * self.unit * self._costs_in(transitions)
        return (transitions["rewards"] - penalties) / (1 + multiplier)

    def update(self, transitions: Batch, progress: float) -> Metrics:
        self.progress = progress
        if not self.is_on_policy:
            self._observe(transitions)
        if not self.overall[0]:
            return {}
        name, multiplier = self.info_keys[0], self.controller.multiplier
        return {
            f"{name}_mean": self.recent[3] / self.recent[0],
            f"{name}_multiplier": multiplier,
            f"{name}_price": multiplier * self.unit,
        }

    def _observe(self, transitions: Batch) -> None:
        if not (ended := self.comm.sum(self._ended_episodes(transitions)))[0]:
            return
        # A resume with a larger budget takes the progress back.
        elapsed, self.controlled_at = max(self.progress - self.controlled_at, 0), self.progress
        self.overall += ended
        _, mean, mean_square, cost, cost_square = (self.overall / self.overall[0]).tolist()
        size = math.sqrt(cost_square)
        scale = self.limit or size or 1.0
        # An average lags, so it spans no more episodes than the costs' variance calls for.
        window = max((cost_square - cost**2) / (_STANDARD_ERROR * scale) ** 2, 1.0)
        fading = max(ended[0] / window, elapsed / self.controller.smoothing)
        self.recent = self.recent * math.exp(-fading) + ended
        excess = float(self.recent[3] / self.recent[0]) - _AIM * self.limit
        self.controller.step(excess / scale, elapsed)
        if size:
            spread = math.sqrt(max(mean_square - mean**2, _SMALLEST_SPREAD**2 * mean_square))
            self.unit = (spread or 1.0) / size

    def _ended_episodes(self, transitions: Batch) -> Array:
        """Their count, and the sums of their returns, squared returns, costs and squared costs."""
        envs, ends = transitions["envs"], transitions["terminated"] | transitions["truncated"]
        columns = (envs, ends, transitions["rewards"], self._costs_in(transitions))
        sums = np.zeros(5)
        for env, has_ended, reward, cost in zip(*(each.tolist() for each in columns), strict=True):
            self.returns[env] += reward
            self.costs[env] += cost
            if has_ended:
                score, spent = self.returns[env], self.costs[env]
                sums += (1, score, score**2, spent, spent**2)
                self.returns[env] = self.costs[env] = 0
        if not np.isfinite(sums).all():
            raise RunError(f"cost_limit: an episode's info[{self.info_keys[0]!r}] is not finite.")
        return sums

    def _costs_in(self, transitions: Batch) -> Tensor:
        costs = transitions[f"info/{self.info_keys[0]}"]
        if costs.shape[1:].numel() != 1:
            raise RunError(
                f"cost_limit: info[{self.info_keys[0]!r}] has the shape {[*costs.shape[1:]]}. "
                "Give each cost a key, and a cost_limit, of its own."
            )
        return costs.flatten()
