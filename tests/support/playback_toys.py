"""Envs and wrappers for the tests of eval and export."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete


class Parts(gymnasium.Env):
    """Pays the sum of its terms, and draws itself in floats."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    action_space = Box(-3, 7, (2,))

    def __init__(self, terms=None, render_mode=None):
        self.terms = terms or {}
        parts = {"gear": Discrete(3, start=1), "lamps": MultiDiscrete([2, 3])}
        self.observation_space = Dict(**parts, place=Box(40, 60, (2, 2)), _wind=Box(-1, 1, (2,)))

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), sum(self.terms.values()), True, False, {}

    def render(self):
        return np.full((16, 16, 3), 0.8, np.float32)


class Negated(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return -observation


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def normalized_pendulum():
    return gymnasium.wrappers.NormalizeObservation(gymnasium.make("Pendulum-v1"))


class Doors(gymnasium.Env):
    """Tells in `info` which doors may be opened, and refuses the others."""

    observation_space, action_space = Box(0, 1, (2,)), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._next()

    def step(self, action):
        assert self.mask[action], "that door is locked"
        self.steps += 1
        seen, info = self._next()
        return seen, float(action * seen[0]), self.steps == 8, False, info

    def _next(self):
        self.mask = np.int8(np.arange(3) == self.np_random.integers(3))
        self.mask[2] |= self.steps > 0
        return self.np_random.random(2, np.float32), {"action_mask": self.mask}


class Camera(gymnasium.Env):
    action_space = Box(-1, 3, (1,))

    def __init__(self, shape):
        self.observation_space = Box(0, 255, tuple(shape), np.uint8)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}
