"""Gymnasium's CartPole-v1 as a batched env, at a fraction of its cost for each step."""

import struct
from math import cos, radians, sin

import gymnasium

from ...contracts import State
from ..in_place import Generators, InPlaceEnvs

_GRAVITY, _FORCE, _SECONDS = 9.8, 10.0, 0.02
_POLE_MASS, _TOTAL_MASS, _HALF_LENGTH = 0.1, 1.1, 0.5
_MOMENT = _POLE_MASS * _HALF_LENGTH
_POLE_SHARE, _LEVER = _POLE_MASS / _TOTAL_MASS, _MOMENT / _TOTAL_MASS
_MAX_POSITION, _MAX_ANGLE, _MAX_STEPS = 2.4, radians(12), 500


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
        """One Euler step of the equations of Barto, Sutton and Anderson (1983)."""
        out, states, steps_left, has_ended = self.buffers, self._states, self._steps_left, False
        seen: list[float] = []
        for slot, action in enumerate(out.action.tolist()):
            x, speed, angle, spin = states[slot]
            cosine, sine = cos(angle), sin(angle)
            push = ((_FORCE if action else -_FORCE) + _MOMENT * spin * spin * sine) / _TOTAL_MASS
            inertia = _HALF_LENGTH * (4 / 3 - _POLE_SHARE * cosine * cosine)
            turn = (_GRAVITY * sine - cosine * push) / inertia
            x, angle = x + _SECONDS * speed, angle + _SECONDS * spin
            speed += _SECONDS * (push - _LEVER * turn * cosine)
            states[slot] = state = (x, speed, angle, spin + _SECONDS * turn)
            seen += state
            steps_left[slot] = left = steps_left[slot] - 1
            if abs(x) > _MAX_POSITION or abs(angle) > _MAX_ANGLE:
                out.terminated[slot] = has_ended = True
            if not left:
                out.truncated[slot] = has_ended = True
        self._write(out.observation.data, 0, *seen)
        out.reward.fill(1)
        return has_ended

    def state_dict(self) -> State:
        generators = self._generators.states()
        states, steps_left = list(self._states), list(self._steps_left)
        return {"states": states, "steps_left": steps_left, "generators": generators}

    def load_state_dict(self, state: State) -> None:
        self._states, self._steps_left = list(state["states"]), list(state["steps_left"])
        self._generators.load(state["generators"])
