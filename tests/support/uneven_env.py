"""An env whose steps and episodes vary in length."""

import math
import time

import gymnasium
import numpy as np


class Uneven(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-math.inf, math.inf, (2,))
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def __init__(self, mishap=None):
        self._mishap = mishap

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._steps, self._length = 0, self.np_random.choice([3, 4, 9, 30, 1000])
        self._place = self.np_random.normal(size=2).astype(np.float32)
        return self._place, {}

    def step(self, action):
        self._steps += 1
        mishap = self._mishap if self._steps == 3 else None
        time.sleep(60 if mishap == "hang" else 0.003 * (self.np_random.random() < 0.1))
        self._place = self._place / 2 + action
        reward, ends = math.nan if mishap else float(action[0]), self._steps == self._length
        return self._place, reward, ends and self._steps < 9, ends and self._steps >= 9, {}
