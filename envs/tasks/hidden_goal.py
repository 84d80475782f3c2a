"""A point mass is pushed towards a goal that only the reward tells of."""

from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from ...common.imports import suggest
from ...contracts import Array, ConfigError

_FRICTION, _STRIDE = 0.3, 0.2


class HiddenGoal(gymnasium.Env[Array, Array]):
    """It observes its position and velocity in [−1, 1]², and each step costs its distance.

    `reset(options={"task": {…}})` overrides some of the arguments, for that episode only. No one
    policy suits two goals.
    """

    def __init__(self, x: float = 0.5, y: float = 0.5) -> None:
        self._usual = {"x": x, "y": y}
        self.goal = self.check_options(None)
        self.observation_space, self.action_space = Box(-1, 1, (4,)), Box(-1, 1, (2,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.goal = self.check_options(options)
        self._position, self._velocity = self.np_random.uniform(-0.2, 0.2, 2), np.zeros(2)
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._velocity += _FRICTION * (action.clip(-1, 1) - self._velocity)
        self._position = (self._position + _STRIDE * self._velocity).clip(-1, 1)
        return self._observe(), -float(np.hypot(*self._position - self.goal)), False, False, {}

    def check_options(self, options: dict[str, Any] | None) -> Array:
        changes = (options or {}).get("task") or {}
        for name, value in (task := self._usual | changes).items():
            key = "algo.tasks" if name in changes else "env.kwargs"
            if name not in self._usual:
                raise ConfigError(f"the goal has no {name}. {suggest(name, self._usual)}", key)
            if not isinstance(value, Real) or not abs(float(value)) <= 1:
                raise ConfigError(f"the goal's {name} is {value!r}. Give one from -1 to 1.", key)
        return np.array([*task.values()], float)

    def _observe(self) -> Array:
        return np.concatenate([self._position, self._velocity], dtype=np.float32)
