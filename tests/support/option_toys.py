"""Small tasks for the on-policy options."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from torch import nn

_ACTIONS = {
    "discrete": (Discrete(2), [0, 1]),
    "box": (Box(2, 4, (1,)), [[2.0], [4.0]]),
    "multi_discrete": (MultiDiscrete([2, 3], start=[0, 5]), [[0, 7], [1, 5]]),
    "multi_binary": (MultiBinary(2), [[0, 1], [1, 0]]),
    "dict": (
        Dict(grip=Discrete(2), move=Box(-1, 1, (1,))),
        [{"grip": 0, "move": [1.0]}, {"grip": 1, "move": [-1.0]}],
    ),
}


class Cue(gymnasium.Env):
    """Shows −1 or 1, and `delay` steps later pays 1 for that cue's action, less the distance."""

    observation_space = Box(-1, 1, (2,))

    def __init__(self, actions="discrete", delay=0, only=None):
        (self.action_space, self.answers), self.delay, self.only = _ACTIONS[actions], delay, only

    def reset(self, *, seed=None, options=None):
        self.cue, self.time = seed % 2 if self.only is None else self.only, 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.time += 1
        if self.time <= self.delay:
            return self.observe(), 0.0, False, False, {}
        best, flat = self.answers[self.cue], gymnasium.spaces.flatten
        miss = np.abs(flat(self.action_space, action) - flat(self.action_space, best)).mean()
        return self.observe(), 1 - float(miss), True, False, {"is_success": miss == 0}

    def observe(self):
        return np.float32([(2 * self.cue - 1) * (self.time == 0), self.time / 4])


class Mixed(Cue):
    """The cue is in one part of a dictionary. The mask forbids a third action."""

    observation_space = Dict(
        image=Box(0, 255, (36, 36, 1), np.uint8),
        grid=Box(0, 9, (2, 5, 5), np.uint8),
        choice=Discrete(3),
        vector=Box(-1, 1, (2,), np.float64),
        action_mask=MultiBinary(3),
    )

    def __init__(self, part="choice"):
        super().__init__()
        self.part, self.action_space = part, Discrete(3)

    def step(self, action):
        assert action != 2
        return self.observe(), float(action == self.cue), True, False, {}

    def observe(self):
        parts = self.observation_space.items()
        seen = {key: np.zeros(each.shape, each.dtype) for key, each in parts}
        seen[self.part] += self.cue * {"image": 200, "grid": 5}.get(self.part, 1)
        return seen | {"action_mask": np.int8([1, 1, 0])}


class Levels(gymnasium.Env):
    """One step, which succeeds up to the level 1 and pays the level."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.level = (options or {"level": 9})["level"]
        return 0, {}

    def step(self, action):
        return 0, float(self.level), True, False, {"is_success": self.level <= 1}


class Encoder(nn.Linear):
    def __init__(self, space, width=5):
        super().__init__(space.shape[0], width)
