"""Gymnasium's HalfCheetah-v5 as a batched env, with little Python around MuJoCo's own step."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...contracts import Array, State
from ..imports import missing_extra

try:
    import mujoco
except ImportError as error:
    raise missing_extra("mujoco", "env") from error

_FRAME_SKIP, _CONTROL_COST, _MAX_STEPS = 5, 0.1, 1000
_PHYSICS = mujoco.mjtState.mjSTATE_INTEGRATION


class HalfCheetahs(VectorEnv[Array, Array, Array]):
    """Gymnasium's envs provide the model and the resets. The next step overwrites the results."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012

    def __init__(self, num_envs: int) -> None:
        self._envs: list[Any] = [
            gymnasium.make("HalfCheetah-v5").unwrapped for _ in range(num_envs)
        ]
        self.num_envs = num_envs
        self.single_observation_space = self._envs[0].observation_space
        self.single_action_space = self._envs[0].action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._seconds = self._envs[0].dt
        self._steps_left = [_MAX_STEPS] * num_envs
        self._observations, self._rewards = np.zeros((num_envs, 17)), np.zeros(num_envs)
        self._terminated, self._truncated = np.zeros((2, num_envs), bool)
        # Each look-up on MuJoCo's data makes a new array, so the views are made once.
        self._views = [
            (
                env.model,
                env.data,
                env.data.ctrl,
                env.data.qpos,
                env.data.qpos[1:],
                env.data.qvel,
                row[:8],
                row[8:],
            )
            for env, row in zip(self._envs, self._observations, strict=True)
        ]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        for i, wanted in enumerate((options or {}).get("reset_mask", [True] * self.num_envs)):
            if wanted:
                self._observations[i], _ = self._envs[i].reset(
                    seed=None if seed is None else seed + i
                )
                self._steps_left[i] = _MAX_STEPS
        return self._observations, {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        for i, views in enumerate(self._views):
            model, data, controls, positions, pose, velocities, seen_pose, seen_velocities = views
            controls[...] = actions[i]
            before = positions.item(0)
            mujoco.mj_step(model, data, _FRAME_SKIP)
            seen_pose[...], seen_velocities[...] = pose, velocities
            effort = math.hypot(*controls.tolist()) ** 2
            self._rewards[i] = (positions.item(0) - before) / self._seconds - _CONTROL_COST * effort
            self._steps_left[i] -= 1
            self._truncated[i] = not self._steps_left[i]
        return self._observations, self._rewards, self._terminated, self._truncated, {}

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
