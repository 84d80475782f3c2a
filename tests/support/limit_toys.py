"""Envs for the tests of costs and of conditions."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box


class Throttle(gymnasium.Env):
    """Five steps pay their actions and cost their squares, so a limit d allows √(5 d)."""

    observation_space, action_space = Box(0, 1, (1,)), Box(-1, 1, (1,))

    def __init__(self, reward_unit=1.0, cost_unit=1.0):
        self.reward_unit, self.cost_unit = reward_unit, cost_unit

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps, push = self.steps + 1, float(action[0])
        seen, info = np.float32([self.steps / 5]), {"cost": self.cost_unit * push**2}
        return seen, self.reward_unit * push, self.steps == 5, False, info


class Scales(gymnasium.Env):
    """One step pays the mass times a draw, plus an offset. Above 5, it breaks."""

    observation_space, action_space = Box(0, 1, (1,)), Box(-1, 1, (1,))

    def __init__(self, mass=1.0, offset=0.0):
        self.mass, self.offset = mass, offset
        self.bias = np.random.random()  # As an env that draws its parameters when it is made.

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        reward = (self.np_random.random() + self.bias) / (1 / self.mass) + self.offset
        return np.zeros(1, np.float32), reward, True, False, {"broken": self.mass > 5}
