"""The bit-flipping task of Andrychowicz et al. (2017), which is hopeless without hindsight."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from ...contracts import Array, ConfigError
from ..goals import GOAL_KEYS, GoalObservation


class BitFlip(gymnasium.Env[Any, Any]):
    """An action flips the bit that it names or, if continuous, each bit where it is positive.

    An episode ends when the bits match the goal, and is cut after as many steps as there are bits.
    """

    def __init__(self, bits: int = 20, continuous: bool = False) -> None:
        if not isinstance(bits, int) or bits < 1:
            raise ConfigError(f"it is {bits!r}. Give a whole number from 1 up.", "env.kwargs.bits")
        self.observation_space = Dict({key: Box(0, 1, (bits,)) for key in GOAL_KEYS})
        self.action_space = Box(-1, 1, (bits,)) if continuous else Discrete(bits)
        self._continuous = continuous
        self._bits, self._goal = np.zeros((2, bits), bool)
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[GoalObservation, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        self._bits = self._goal = self.np_random.random(len(self._bits)) < 0.5
        while np.array_equal(self._bits, self._goal):
            self._bits = self.np_random.random(len(self._bits)) < 0.5
        return self._observe(), {}

    def step(self, action: Any) -> tuple[GoalObservation, float, bool, bool, dict[str, Any]]:
        self._bits[np.asarray(action) > 0 if self._continuous else action] ^= True
        self._steps += 1
        done = bool(self.compute_terminated(self._bits, self._goal, None))
        out_of_time = self._steps >= len(self._bits) and not done
        return self._observe(), done - 1.0, done, out_of_time, {"is_success": done}

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Array:
        return np.subtract(self.compute_terminated(achieved, desired, info), 1, dtype=np.float32)

    def compute_terminated(self, achieved: Array, desired: Array, info: Any) -> Array:
        return np.asarray((achieved == desired).all(axis=-1))

    def sample_goals(self, count: int, seed: int) -> Array:
        drawn = np.random.default_rng(seed).integers(2, size=(count, len(self._bits)))
        return drawn.astype(np.float32)

    def set_goal(self, goal: Array) -> GoalObservation:
        self._goal = np.array(goal, bool)
        return self._observe()

    def _observe(self) -> GoalObservation:
        bits, goal = self._bits.astype(np.float32), self._goal.astype(np.float32)
        return {"observation": bits, "achieved_goal": bits.copy(), "desired_goal": goal}
