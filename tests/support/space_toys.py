"""Envs with spaces of every kind. They insist that actions fit."""

import types

import gymnasium
import numpy as np
from gymnasium.spaces import (
    Box,
    Dict,
    Discrete,
    Graph,
    MultiBinary,
    MultiDiscrete,
    Sequence,
    Text,
    Tuple,
)

VECTOR = Box(-1, 1, (3,))
SEEN = {
    "vector": VECTOR,
    "nested": Tuple(
        [Discrete(3, start=1), Dict(a=MultiDiscrete([2, 3], start=[0, -1]), b=Tuple([VECTOR]))]
    ),
    "camera": Dict(camera=Box(0, 255, (36, 36, 3), np.uint8), speed=VECTOR),
    "depth": Dict(depth=Box(0, 9000, (36, 40), np.uint16), flags=MultiBinary(3)),
    "frames": Box(0, 1, (2, 36, 36, 3)),
    "film": Box(0, 255, (96, 96, 3), np.uint8),
    "sequence": Sequence(Discrete(5), seed=0),
    "text": Dict(speed=VECTOR, name=Text(4)),
    "graph": Graph(VECTOR, None),
}
DONE = {
    "choice": Discrete(2),
    "vector": VECTOR,
    "mixed": Tuple([Discrete(3), Dict(push=VECTOR, order=Box(5, 900, (2,), np.int32))]),
    "boxes": Tuple([Box(-5, 5, (2,), np.int64), Dict(push=Box(2, 3, (2, 2)))]),
    "choices": Tuple([Discrete(3, start=-1), Dict(on=MultiBinary(2), n=Box(1, 4, (1,), np.int8))]),
    "many": MultiDiscrete([[7, 7], [6, 5]]),
    "text": Text(4),
}


class Random(gymnasium.Env):
    def __init__(self, seen="vector", done="choice"):
        self.observation_space, self.action_space = SEEN[seen], DONE[done]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        assert isinstance(action, tuple) == isinstance(self.action_space, Tuple)
        self.time += 1
        reward = gymnasium.spaces.flatten(self.action_space, action)[0]
        return self.observe(), float(reward), self.time == 5, False, {}

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample()


class Dials(gymnasium.Env):
    """Each dial pays its setting, and some settings are barred. The best is the highest allowed."""

    def __init__(self, dials=2, settings=4):
        self.action_space = MultiDiscrete([settings] * dials) if dials else Discrete(settings)
        self.shape = (dials or 1, settings)
        self.observation_space = Dict(
            time=Discrete(4), action_mask=MultiBinary(int(np.prod(self.shape)))
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        assert self.mask[np.arange(len(self.mask)), action].all(), (action, self.mask)
        self.time += 1
        return self.observe(), float(np.mean(action)), self.time == 3, False, {}

    def observe(self):
        self.mask = self.np_random.random(self.shape) < 0.5
        self.mask[:, 0] = True
        return {"time": self.time, "action_mask": self.mask.ravel().astype(np.int8)}


def old_space(kind, **attributes):
    """As Gym's are, it is none of Gymnasium's classes."""
    return type(kind, (types.SimpleNamespace,), {})(**attributes)


class Old:
    """Its observation is a pair that ends in a dictionary, like a newer `reset`'s result."""

    def __init__(self):
        box = old_space("Box", low=VECTOR.low, high=VECTOR.high, dtype=np.float32)
        parts = {"speed": box, "on": old_space("MultiBinary", n=2)}
        choices = old_space("MultiDiscrete", nvec=np.array([2, 3]))
        self.observation_space = old_space(
            "Tuple", spaces=(old_space("Discrete", n=4), old_space("Dict", spaces=parts))
        )
        self.action_space = old_space("Tuple", spaces=(choices, old_space("Discrete", n=2)))

    def reset(self):
        self.time = 0
        return self.observe()

    def step(self, action):
        (_, second), third = action
        self.time += 1
        return self.observe(), float(second + third), self.time == 3, {}

    def observe(self):
        return self.time, {"speed": np.zeros(3, np.float32), "on": np.array([0, 1], np.int8)}
