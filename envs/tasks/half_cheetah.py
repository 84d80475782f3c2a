"""Gymnasium's HalfCheetah-v5 as a batched env."""

import math
from typing import Any

from .mujoco_robots import MujocoRobots, mujoco

_FRAME_SKIP, _CONTROL_COST = 5, 0.1


class HalfCheetahs(MujocoRobots):
    def __init__(self, num_envs: int) -> None:
        super().__init__("HalfCheetah-v5", num_envs)

    def compile(self, spec: Any) -> Any:
        """Its limbs can meet only the floor. Listing those pairs spares MuJoCo a search."""
        floor, *limbs = spec.geoms
        slide, spin, roll = floor.friction
        contact = {"condim": floor.condim, "solref": floor.solref, "solimp": floor.solimp}
        for limb in limbs:
            names = {"geomname1": floor.name, "geomname2": limb.name}
            spec.add_pair(**names, **contact, friction=[slide, slide, spin, roll, roll])
        model = spec.compile()
        for flags in ("geom_contype", "geom_conaffinity", "body_contype", "body_conaffinity"):
            getattr(model, flags)[:] = 0
        return model

    def step_in_place(self) -> bool:
        has_ended = False
        for slot, views in enumerate(self._views):
            model, data, controls, action, positions, velocities, seen = views
            controls[...] = action
            before = positions[0]
            mujoco.mj_step(model, data, _FRAME_SKIP)
            seen[:8], seen[8:] = positions[1:], velocities
            effort = math.hypot(*action.tolist()) ** 2
            self._rewards[slot] = (positions[0] - before) / self._seconds - _CONTROL_COST * effort
            self._steps_left[slot] -= 1
            if not self._steps_left[slot]:
                self.buffers.truncated[slot] = has_ended = True
        return has_ended
