"""Gymnasium's Hopper-v5 as a batched env."""

import math

from .mujoco_robots import MujocoRobots, mujoco

_FRAME_SKIP, _CONTROL_COST, _FASTEST_SEEN = 4, 1e-3, 10.0
# Beyond these it has fallen.
_LEAST_HEIGHT, _MOST_TILT, _MOST_OF_ANY = 0.7, 0.2, 100.0


class Hoppers(MujocoRobots):
    def __init__(self, num_envs: int) -> None:
        super().__init__("Hopper-v5", num_envs)

    def step_in_place(self) -> bool:
        has_ended = False
        for slot, views in enumerate(self._views):
            model, data, controls, action, positions, velocities, seen = views
            controls[...] = action
            before = positions[0]
            mujoco.mj_step(model, data, _FRAME_SKIP)
            seen[:5], seen[5:] = positions[1:], velocities
            stands = (
                positions[1] > _LEAST_HEIGHT
                and abs(positions[2]) < _MOST_TILT
                and max(map(abs, seen[1:])) < _MOST_OF_ANY
            )
            effort = math.hypot(*action.tolist()) ** 2
            speed = (positions[0] - before) / self._seconds
            self._rewards[slot] = speed + stands - _CONTROL_COST * effort
            self._steps_left[slot] -= 1
            if not stands:
                self.buffers.terminated[slot] = has_ended = True
            if not self._steps_left[slot]:
                self.buffers.truncated[slot] = has_ended = True
        seen_velocities = self.buffers.observation[:, 5:]
        seen_velocities.clip(-_FASTEST_SEEN, _FASTEST_SEEN, out=seen_velocities)
        return has_ended
