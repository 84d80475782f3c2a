"""Teams' envs that are reset one by one, and stepped together as arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

import gymnasium
import numpy as np
from gymnasium.spaces import Dict, Discrete

from ..contracts import Array, from_records


class Steppable(Protocol):
    def step(self, slots: Array, actions: Array) -> tuple[Array, Array, Array, Array]:
        """The observations, rewards, terminations and truncations of some worlds."""


W = TypeVar("W", bound=Steppable)


class ArrayEnv(gymnasium.Env[Any, Any], ABC, Generic[W]):
    """Unlike a batched env, each has its own seeds and options, and is resumed on any rank."""

    def __init__(self, agents: int, actions: int) -> None:
        self.names = [f"agent_{number}" for number in range(agents)]
        self.action_space = Dict([(name, Discrete(actions)) for name in self.names])
        # Which of the worlds it is, as an index that keeps their axis.
        self.worlds, self.slots = self.make_worlds(1), np.array([0])

    @abstractmethod
    def make_worlds(self, count: int) -> W: ...

    def final_info(self) -> dict[str, float]:
        """The `info` of an episode's last step."""
        return {}

    def step(self, action: Mapping[str, int]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = np.array([[action.get(name, 0) for name in self.names]])
        seen, reward, terminated, truncated = (x[0] for x in self.worlds.step(self.slots, actions))
        info = self.final_info() if terminated or truncated else {}
        return from_records(seen), float(reward), bool(terminated), bool(truncated), info


def join(envs: Sequence[ArrayEnv[W]]) -> W:
    """Move envs that are alike, and have not been reset yet, into shared arrays."""
    worlds = envs[0].make_worlds(len(envs))
    for slot, env in enumerate(envs):
        env.worlds, env.slots = worlds, np.array([slot])
    return worlds
