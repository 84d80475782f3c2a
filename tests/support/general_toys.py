"""Envs on which settings that depend on units, or that take large steps, go wrong."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Dial(gymnasium.Env):
    """Turn a dial to a number that is shown, in any units. Each episode is `length` tries."""

    def __init__(self, unit=1.0, offset=0.0, reward_unit=1.0, length=1, discrete=False, size=1):
        self.unit, self.offset, self.reward_unit, self.length = unit, offset, reward_unit, length
        self.observation_space = Box(-np.inf, np.inf, (size,))
        self.action_space = Discrete(3) if discrete else Box(offset - unit, offset + unit, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tries = 0
        return self.show(), {}

    def show(self):
        self.wanted = self.np_random.integers(-8, 9) / 16
        shown = self.offset + self.unit * self.wanted
        return np.full(self.observation_space.shape, shown, np.float32)

    def step(self, action):
        is_discrete = isinstance(self.action_space, Discrete)
        turned = (action - 1) / 2 if is_discrete else (float(action[0]) - self.offset) / self.unit
        reward = -self.reward_unit * abs(turned - self.wanted)
        self.tries += 1
        return self.show(), reward, self.tries == self.length, False, {}


class Corridor(gymnasium.Env):
    """Pays 30 steps to the right, where a walk of 60 independent steps all but never gets."""

    observation_space, action_space = Box(-60, 60, (1,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place, self.time = 0, 0
        return np.float32([0]), {}

    def step(self, action):
        self.place, self.time = self.place + 2 * action - 1, self.time + 1
        has_arrived = self.place == 30
        return np.float32([self.place]), float(has_arrived), has_arrived, self.time == 60, {}
