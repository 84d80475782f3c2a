"""A shop orders whole units, for a demand that follows the week. Nothing here is rescaled."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from ...contracts import Array

# For each of three products: the mean demand of a day, the largest order, and the dollars that a
# unit costs when it lies in stock overnight and when a customer leaves without it.
MEAN_DEMAND = np.array([400.0, 900.0, 150.0])
LARGEST_ORDER = np.array([1500, 3000, 600])
HOLDING_COST = np.array([0.5, 0.3, 1.5])
SHORTAGE_COST = np.array([9.0, 6.0, 25.0])
LEAD_DAYS, DAYS = 2, 60

Observation = dict[str, Any]


class Inventory(gymnasium.Env[Observation, Array]):
    def __init__(self) -> None:
        on_hand, ordered = Box(0, np.inf, (3,)), Box(0, np.inf, (LEAD_DAYS, 3))
        self.observation_space = Dict(on_hand=on_hand, ordered=ordered, weekday=Discrete(7))
        self.action_space = Box(0, LARGEST_ORDER, dtype=np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.day, self.on_hand, self.pipeline = 0, 1.5 * MEAN_DEMAND, [MEAN_DEMAND] * LEAD_DAYS
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        arriving, *self.pipeline = *self.pipeline, np.array(action, float)
        expected = MEAN_DEMAND * (1 + 0.3 * np.sin(2 * np.pi * self.day / 7))
        balance = self.on_hand + arriving - self.np_random.gamma(9, expected / 9).round()
        self.on_hand, lost = np.maximum(balance, 0), np.maximum(-balance, 0)
        self.day += 1
        cost = HOLDING_COST @ self.on_hand + SHORTAGE_COST @ lost
        return self._observe(), -float(cost), False, self.day == DAYS, {}

    def _observe(self) -> Observation:
        on_hand, ordered = self.on_hand.astype(np.float32), np.array(self.pipeline, np.float32)
        return {"on_hand": on_hand, "ordered": ordered, "weekday": self.day % 7}


def base_stock(observation: Observation) -> Array:
    """The textbook's rule: fill stock and orders up to four days' demand."""
    position = observation["on_hand"] + observation["ordered"].sum(0)
    orders: Array = (4 * MEAN_DEMAND - position).clip(0, LARGEST_ORDER)
    return orders.astype(np.int64)
