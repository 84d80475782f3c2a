"""A stand-in for a slow simulator."""

import time

import gymnasium
import numpy as np

SECONDS = 0.005


class Slow(gymnasium.Env):
    """A step takes `SECONDS` of sleep or of the processor. If it `varies`, that is the mean."""

    observation_space = gymnasium.spaces.Box(-1, 1, (8,))
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def __init__(self, computes=False, varies=False):
        self._computes, self._varies = computes, varies

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        seconds = SECONDS * (self.np_random.exponential() if self._varies else 1)
        if self._computes:
            until = time.thread_time() + seconds
            while time.thread_time() < until:
                pass
        else:
            time.sleep(seconds)
        return self._observe(), float(action[0]), self.np_random.random() < 0.01, False, {}

    def _observe(self):
        return self.np_random.uniform(-1, 1, 8).astype(np.float32)
