"""Lets plain TD3 train on all the tasks that `meta_td3` trains on."""

import gymnasium
import numpy as np

RANGES = {"gravity": (6, 9), "mass": (0.45, 0.65), "target": (-1.5, 1.5)}


class RandomTask(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        rng = np.random.default_rng([seed, 1])
        task = {name: rng.uniform(*bounds) for name, bounds in RANGES.items()}
        return self.env.reset(seed=seed, options={"task": task})
