"""Gymnasium's Hopper-v5 as a batched env."""

from .mujoco_robots import MujocoRobots

_FASTEST_SEEN = 10.0
# Beyond these it has fallen.
_LEAST_HEIGHT, _MOST_TILT, _MOST_OF_ANY = 0.7, 0.2, 100.0


class Hoppers(MujocoRobots):
    env_id, frame_skip, control_cost = "Hopper-v5", 4, 1e-3

    def step_in_place(self) -> bool:
        out, has_ended = self.buffers, super().step_in_place()
        for slot, (height, tilt, *rest) in enumerate(out.observation.tolist()):
            is_upright = height > _LEAST_HEIGHT and abs(tilt) < _MOST_TILT
            if is_upright and max(map(abs, rest)) < _MOST_OF_ANY:
                self._rewards[slot] += 1
            else:
                out.terminated[slot] = has_ended = True
        velocities = out.observation[:, 5:]
        velocities.clip(-_FASTEST_SEEN, _FASTEST_SEEN, out=velocities)
        return has_ended
