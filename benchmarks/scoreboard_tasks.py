"""The scoreboard's own tasks: Gymnasium's in other units, and one with a camera."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TransformObservation, TransformReward

RED, BLUE = (200, 40, 40), (30, 60, 160)


def in_other_units(name, factor):
    """Observations and rewards are multiplied by `factor`, and the first also shifted."""
    env = gymnasium.make(name)
    unbounded = Box(-np.inf, np.inf, env.observation_space.shape)
    env = TransformObservation(env, lambda each: np.float32(factor * (each + 5.0)), unbounded)
    return TransformReward(env, lambda reward: factor * reward)


class Camera(gymnasium.Env):
    """A blue dot is steered to a red one, and seen only in a colour image. Distance is the cost."""

    observation_space = Box(0, 255, (64, 64, 3), np.uint8)
    MOVES = np.mgrid[-1:2, -1:2].reshape(2, -1).T

    def __init__(self, discrete=False):
        self.action_space = Discrete(len(self.MOVES)) if discrete else Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.target = self.np_random.uniform(-1, 1, (2, 2))
        self.steps = 0
        return self._image(), {}

    def step(self, action):
        move = self.MOVES[action] if isinstance(self.action_space, Discrete) else action
        self.position = np.clip(self.position + 0.1 * move, -1, 1)
        self.steps += 1
        distance = np.linalg.norm(self.position - self.target)
        return self._image(), -distance, False, self.steps == 40, {}

    def _image(self):
        image = np.full(self.observation_space.shape, 200, np.uint8)
        for place, colour, radius in ((self.target, RED, 4), (self.position, BLUE, 3)):
            y, x = np.rint(32 + 27 * place).astype(int)
            image[y - radius : y + radius, x - radius : x + radius] = colour
        return image
