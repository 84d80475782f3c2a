"""Gymnasium's CartPole-v1 as a batched env, at a fraction of its cost for each step."""

import math
import struct
from itertools import chain

import gymnasium

from ...contracts import State
from ..in_place import Generators, InPlaceEnvs

_GRAVITY, _FORCE, _SECONDS = 9.8, 10.0, 0.02
_POLE_MASS, _TOTAL_MASS, _HALF_LENGTH = 0.1, 1.1, 0.5
_MAX_POSITION, _MAX_ANGLE, _MAX_STEPS = 2.4, math.radians(12), 500


class CartPoles(InPlaceEnvs):
    """For a handful of envs, Python's own floats are quicker than NumPy's arrays."""

    def __init__(self, num_envs: int) -> None:
        super().__init__(gymnasium.make("CartPole-v1"), num_envs)
        self._write = struct.Struct(f"{4 * num_envs}f").pack_into
        self._states = [(0.0, 0.0, 0.0, 0.0)] * num_envs
        self._steps_left = [_MAX_STEPS] * num_envs
        self._generators = Generators(num_envs)

    def reset_one(self, slot: int, seed: int | None) -> tuple[float, ...]:
        rng = self._generators.at_reset(slot, seed)
        self._states[slot] = tuple(rng.uniform(-0.05, 0.05, 4).tolist())
        self._steps_left[slot] = _MAX_STEPS
        return self._states[slot]

    def step_in_place(self) -> bool:
        out, steps_left, has_ended = self.buffers, self._steps_left, False
        self._states = states = list(map(_move, self._states, out.action.tolist()))
        self._write(out.observation.data, 0, *chain.from_iterable(states))
        out.reward.fill(1)
        for slot, (x, _, angle, _) in enumerate(states):
            steps_left[slot] -= 1
            if abs(x) > _MAX_POSITION or abs(angle) > _MAX_ANGLE:
                out.terminated[slot] = has_ended = True
            if not steps_left[slot]:
                out.truncated[slot] = has_ended = True
        return has_ended

    def state_dict(self) -> State:
        generators = self._generators.states()
        return {"states": self._states, "steps_left": self._steps_left, "generators": generators}

    def load_state_dict(self, state: State) -> None:
        self._states, self._steps_left = list(state["states"]), list(state["steps_left"])
        self._generators.load(state["generators"])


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
