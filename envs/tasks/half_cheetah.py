"""Gymnasium's HalfCheetah-v5 as a batched env, with little Python around MuJoCo's own step."""

import math
from typing import Any

import gymnasium
import numpy as np

from ...contracts import State
from ..buffers import Buffers
from ..imports import missing_extra
from .in_place import InPlaceEnvs

try:
    import mujoco
except ImportError as error:
    raise missing_extra("mujoco", "env") from error

_FRAME_SKIP, _CONTROL_COST, _MAX_STEPS = 5, 0.1, 1000
_PHYSICS = mujoco.mjtState.mjSTATE_INTEGRATION

# Bookkeeping that one small robot does not need. Its motion is the same without it.
_UNUSED = ("ISLAND", "MIDPHASE", "SENSOR", "EQUALITY", "FRICTIONLOSS")


def _lean_model(path: str) -> Any:
    """Its limbs can meet only the floor. Listing those pairs spares MuJoCo a search for them."""
    spec = mujoco.MjSpec.from_file(path)
    floor, *limbs = spec.geoms
    slide, spin, roll = floor.friction
    contact = {"condim": floor.condim, "solref": floor.solref, "solimp": floor.solimp}
    for limb in limbs:
        names = {"geomname1": floor.name, "geomname2": limb.name}
        spec.add_pair(**names, **contact, friction=[slide, slide, spin, roll, roll])
    for part in (*spec.cameras, *spec.lights):
        spec.delete(part)
    model = spec.compile()
    for flags in ("geom_contype", "geom_conaffinity", "body_contype", "body_conaffinity"):
        getattr(model, flags)[:] = 0
    model.opt.disableflags |= sum(
        int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{n}")) for n in _UNUSED
    )
    return model


class HalfCheetahs(InPlaceEnvs):
    """Gymnasium's envs provide the model and the resets."""

    def __init__(self, num_envs: int) -> None:
        self._envs: list[Any] = [
            gymnasium.make("HalfCheetah-v5").unwrapped for _ in range(num_envs)
        ]
        model = _lean_model(self._envs[0].fullpath)
        for env in self._envs:
            env.model, env.data = model, mujoco.MjData(model)
        mujoco.set_mjcb_time(None)  # Its profiler reads the clock some 150 times in a step.
        self._seconds = self._envs[0].dt
        self._steps_left = [_MAX_STEPS] * num_envs
        super().__init__(self._envs[0], num_envs)

    def attach(self, buffers: Buffers) -> None:
        super().attach(buffers)
        # A memoryview copies a few numbers in a fraction of NumPy's time.
        self._rewards: Any = buffers.reward.data
        self._views: list[tuple[Any, ...]] = [
            (
                env.model,
                env.data,
                env.data.ctrl,
                action,
                env.data.qpos.data,
                env.data.qvel.data,
                seen.data,
            )
            for env, action, seen in zip(
                self._envs, buffers.action, buffers.observation, strict=True
            )
        ]

    def reset_one(self, slot: int, seed: int | None) -> Any:
        self._steps_left[slot] = _MAX_STEPS
        return self._envs[slot].reset(seed=seed)[0]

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

    def state_dict(self) -> State:
        physics = np.empty((self.num_envs, mujoco.mj_stateSize(self._envs[0].model, _PHYSICS)))
        for env, row in zip(self._envs, physics, strict=True):
            mujoco.mj_getState(env.model, env.data, row, _PHYSICS)
        generators = [env.np_random.bit_generator.state for env in self._envs]
        return {"physics": physics, "steps_left": list(self._steps_left), "generators": generators}

    def load_state_dict(self, state: State) -> None:
        self._steps_left = list(state["steps_left"])
        for i, env in enumerate(self._envs):
            mujoco.mj_setState(env.model, env.data, state["physics"][i], _PHYSICS)
            env.np_random.bit_generator.state = state["generators"][i]
