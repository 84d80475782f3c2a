"""Gymnasium's tasks in other units, for the scoreboard."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation, TransformReward


def in_other_units(name, factor):
    """Observations and rewards are multiplied by `factor`, and the first also shifted."""
    env = gymnasium.make(name)
    unbounded = Box(-np.inf, np.inf, env.observation_space.shape)
    env = TransformObservation(env, lambda each: np.float32(factor * (each + 5.0)), unbounded)
    return TransformReward(env, lambda reward: factor * reward)
