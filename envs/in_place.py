"""What our own batched envs share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..contracts import Array, Spaces
from .buffers import Buffers


class InPlaceEnvs(VectorEnv[Array, Array, Array], ABC):
    """A vector env that works in `Buffers`. Without wrappers, those are the runner's own."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012

    def __init__(self, single: gymnasium.Env[Any, Any], num_envs: int) -> None:
        self.num_envs = num_envs
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self.attach(
            Buffers.allocate(Spaces(single.observation_space, single.action_space), num_envs)
        )

    def attach(self, buffers: Buffers) -> None:
        self.buffers = buffers

    @abstractmethod
    def reset_one(self, slot: int, seed: int | None) -> Any:
        """The first observation."""

    @abstractmethod
    def step_in_place(self) -> bool:
        """Whether an episode has ended. A flag, once set, stays until its env is reset."""

    def reset_in_place(self, slots: Iterable[int], seed: int | None = None) -> None:
        out = self.buffers
        for slot in slots:
            out.observation[slot] = self.reset_one(slot, None if seed is None else seed + slot)
            out.terminated[slot] = out.truncated[slot] = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", [True] * self.num_envs)
        self.reset_in_place(np.flatnonzero(mask).tolist(), seed)
        return self.buffers.observation.copy(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        out = self.buffers
        out.action[:] = actions
        self.step_in_place()
        seen, reward = out.observation.copy(), out.reward.copy()
        return seen, reward, out.terminated.copy(), out.truncated.copy(), {}


class Generators:
    """A random generator for each env."""

    def __init__(self, num_envs: int) -> None:
        self._generators = [np.random.default_rng() for _ in range(num_envs)]

    def at_reset(self, slot: int, seed: int | None) -> np.random.Generator:
        if seed is not None:
            self._generators[slot] = np.random.default_rng(seed)
        return self._generators[slot]

    def states(self) -> list[Any]:
        return [each.bit_generator.state for each in self._generators]

    def load(self, states: list[Any]) -> None:
        for generator, state in zip(self._generators, states, strict=True):
            generator.bit_generator.state = state
