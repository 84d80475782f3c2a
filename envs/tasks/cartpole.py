"""Gymnasium's CartPole-v1 as a batched env, at a fraction of its cost for each step."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...contracts import Array, State

_GRAVITY, _FORCE, _SECONDS = 9.8, 10.0, 0.02
_POLE_MASS, _TOTAL_MASS, _HALF_LENGTH = 0.1, 1.1, 0.5
_MAX_POSITION, _MAX_ANGLE, _MAX_STEPS = 2.4, math.radians(12), 500


class CartPoles(VectorEnv[Array, Array, Array]):
    """For a handful of envs, Python's own floats are quicker than NumPy's arrays."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012

    def __init__(self, num_envs: int) -> None:
        single = gymnasium.make("CartPole-v1")
        self.num_envs = num_envs
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._ones = np.ones(num_envs)
        self._states = [(0.0, 0.0, 0.0, 0.0)] * num_envs
        self._steps_left = [_MAX_STEPS] * num_envs
        self._generators = [np.random.default_rng() for _ in range(num_envs)]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            self._generators = [np.random.default_rng(seed + i) for i in range(self.num_envs)]
        for i, wanted in enumerate((options or {}).get("reset_mask", [True] * self.num_envs)):
            if wanted:
                self._states[i] = tuple(self._generators[i].uniform(-0.05, 0.05, 4).tolist())
                self._steps_left[i] = _MAX_STEPS
        return np.array(self._states, np.float32), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        self._states = states = list(map(_move, self._states, actions.tolist()))
        self._steps_left = [left - 1 for left in self._steps_left]
        fallen = [abs(x) > _MAX_POSITION or abs(angle) > _MAX_ANGLE for x, _, angle, _ in states]
        timed_out = [not left for left in self._steps_left]
        return np.array(states, np.float32), self._ones, np.array(fallen), np.array(timed_out), {}

    def state_dict(self) -> State:
        generators = [each.bit_generator.state for each in self._generators]
        return {"states": self._states, "steps_left": self._steps_left, "generators": generators}

    def load_state_dict(self, state: State) -> None:
        self._states, self._steps_left = state["states"], state["steps_left"]
        for generator, stored in zip(self._generators, state["generators"], strict=True):
            generator.bit_generator.state = stored


def _move(state: tuple[float, ...], action: int) -> tuple[float, float, float, float]:
    """One Euler step of the equations of Barto, Sutton and Anderson (1983)."""
    x, speed, angle, spin = state
    cos, sin = math.cos(angle), math.sin(angle)
    force = _FORCE if action else -_FORCE
    push = (force + _POLE_MASS * _HALF_LENGTH * spin * spin * sin) / _TOTAL_MASS
    inertia = _HALF_LENGTH * (4 / 3 - _POLE_MASS / _TOTAL_MASS * cos * cos)
    turn = (_GRAVITY * sin - cos * push) / inertia
    acceleration = push - _POLE_MASS * _HALF_LENGTH / _TOTAL_MASS * turn * cos
    return (
        x + _SECONDS * speed,
        speed + _SECONDS * acceleration,
        angle + _SECONDS * spin,
        spin + _SECONDS * turn,
    )
