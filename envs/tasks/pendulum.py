"""Gymnasium's Pendulum-v1 as a batched env, at a fraction of its cost for each step."""

import math

import gymnasium

from ...contracts import State
from ..in_place import Generators, InPlaceEnvs

_GRAVITY, _SECONDS, _MAX_SPEED, _MAX_TORQUE, _MAX_STEPS = 10.0, 0.05, 8.0, 2.0, 200


class Pendulums(InPlaceEnvs):
    def __init__(self, num_envs: int) -> None:
        super().__init__(gymnasium.make("Pendulum-v1"), num_envs)
        # Each one's angle, speed and steps left.
        self._states = [(0.0, 0.0, _MAX_STEPS)] * num_envs
        self._generators = Generators(num_envs)

    def reset_one(self, slot: int, seed: int | None) -> tuple[float, ...]:
        rng = self._generators.at_reset(slot, seed)
        angle, speed = rng.uniform([-math.pi, -1], [math.pi, 1]).tolist()
        self._states[slot] = (angle, speed, _MAX_STEPS)
        return math.cos(angle), math.sin(angle), speed

    def step_in_place(self) -> bool:
        out, has_ended = self.buffers, False
        for slot, (wanted,) in enumerate(out.action.tolist()):
            angle, speed, steps_left = self._states[slot]
            torque = min(max(wanted, -_MAX_TORQUE), _MAX_TORQUE)
            tilt = math.remainder(angle, math.tau)
            out.reward[slot] = -(tilt * tilt + 0.1 * speed * speed + 0.001 * torque * torque)
            speed += _SECONDS * (1.5 * _GRAVITY * math.sin(angle) + 3 * torque)
            speed = min(max(speed, -_MAX_SPEED), _MAX_SPEED)
            angle += _SECONDS * speed
            self._states[slot] = (angle, speed, steps_left - 1)
            out.observation[slot] = math.cos(angle), math.sin(angle), speed
            if steps_left == 1:
                out.truncated[slot] = has_ended = True
        return has_ended

    def state_dict(self) -> State:
        generators = self._generators.states()
        return {"states": self._states, "generators": generators}

    def load_state_dict(self, state: State) -> None:
        self._states = list(state["states"])
        self._generators.load(state["generators"])
