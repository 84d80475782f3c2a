"""What our batched MuJoCo envs share. They put little Python around MuJoCo's own step."""

import math
from typing import Any

import gymnasium
import numpy as np

from ...common.imports import missing_extra
from ...contracts import State
from ..buffers import Buffers
from ..in_place import InPlaceEnvs

try:
    import mujoco
except ImportError as error:
    raise missing_extra("mujoco", "env") from error

_MAX_STEPS = 1000
_PHYSICS = mujoco.mjtState.mjSTATE_INTEGRATION

# Bookkeeping that one small robot does not need. Its motion is the same without it.
_UNUSED = ("ISLAND", "MIDPHASE", "SENSOR", "EQUALITY", "FRICTIONLOSS")


class MujocoRobots(InPlaceEnvs):
    """Gymnasium's envs provide the model and the resets."""

    env_id: str
    frame_skip: int
    control_cost: float

    def __init__(self, num_envs: int) -> None:
        self._envs: list[Any] = [gymnasium.make(self.env_id).unwrapped for _ in range(num_envs)]
        spec = mujoco.MjSpec.from_file(self._envs[0].fullpath)
        for part in (*spec.cameras, *spec.lights):
            spec.delete(part)
        model = self.compile(spec)
        for name in _UNUSED:
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{name}"))
        for env in self._envs:
            env.model, env.data = model, mujoco.MjData(model)
        mujoco.set_mjcb_time(None)  # Its profiler reads the clock some 150 times in a step.
        self._seconds = self._envs[0].dt
        self._steps_left = [_MAX_STEPS] * num_envs
        super().__init__(self._envs[0], num_envs)

    def compile(self, spec: Any) -> Any:
        return spec.compile()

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
        """Pays for speed, less the cost of the effort."""
        has_ended = False
        for slot, views in enumerate(self._views):
            model, data, controls, action, positions, velocities, seen = views
            controls[...] = action
            before, split = positions[0], len(positions) - 1
            mujoco.mj_step(model, data, self.frame_skip)
            seen[:split], seen[split:] = positions[1:], velocities
            cost = self.control_cost * math.hypot(*action.tolist()) ** 2
            self._rewards[slot] = (positions[0] - before) / self._seconds - cost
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
