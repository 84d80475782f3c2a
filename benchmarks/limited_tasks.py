"""Tasks whose best return under a limit on the cost is known."""

import math

import gymnasium
import numpy as np
from gymnasium.spaces import Box

STEPS = 50


class Barge(gymnasium.Env):
    """Pays the speed, which follows the throttle with a lag. Fuel goes by the throttle's square.

    Full throttle costs 50. The return is linear in the throttles, so Cauchy and Schwarz bound it.
    """

    observation_space, action_space = Box(-1, 1, (2,)), Box(-1, 1, (1,))

    def __init__(self, reward_unit=1.0, cost_unit=1.0):
        self.reward_unit, self.cost_unit = reward_unit, cost_unit

    @staticmethod
    def best_return(limit):
        return math.sqrt(limit * sum((1 - 0.75**left) ** 2 for left in range(1, STEPS + 1)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.speed, self.steps = 0.0, 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        throttle = float(action[0])
        self.speed += (throttle - self.speed) / 4
        self.steps += 1
        seen = np.array([self.speed, self.steps / STEPS], np.float32)
        info = {"cost": self.cost_unit * throttle**2}
        return seen, self.reward_unit * self.speed, self.steps == STEPS, False, info


class Turbine(gymnasium.Env):
    """Sells water, at a price that is uniform in [0, 1] and new in each step.

    An open valve costs 50. It is best opened fully when the price is highest, and else shut.
    """

    observation_space, action_space = Box(0, 1, (1,)), Box(0, 1, (1,))

    @staticmethod
    def best_return(limit):
        return limit * (1 - limit / STEPS / 2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.price, self.steps = self.np_random.random(1, np.float32), 0
        return self.price, {}

    def step(self, action):
        flow = float(action[0])
        earned = flow * float(self.price[0])
        self.price, self.steps = self.np_random.random(1, np.float32), self.steps + 1
        return self.price, earned, False, self.steps == STEPS, {"cost": flow}
