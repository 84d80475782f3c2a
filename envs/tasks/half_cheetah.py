"""Gymnasium's HalfCheetah-v5 as a batched env."""

from typing import Any

from .mujoco_robots import MujocoRobots


class HalfCheetahs(MujocoRobots):
    env_id, frame_skip, control_cost = "HalfCheetah-v5", 5, 0.1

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
