"""Lets plain TD3 train on all the tasks that `meta_td3` trains on."""

import gymnasium
import numpy as np


class RandomGoal(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        x, y = np.random.default_rng([seed, 1]).uniform(-0.8, 0.8, 2)
        return self.env.reset(seed=seed, options={"task": {"x": x, "y": y}})
