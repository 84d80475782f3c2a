"""Wrappers that change rewards, or show them."""

from functools import partial
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import flatdim

from ...contracts import Array, NonNegative
from .observations import _BoxWrapper
from .scores import ScoreKeeper, score_keeper_of

_Env = gymnasium.Env[Any, Any]
_Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]


class AddReturn(_BoxWrapper):
    """Appends the episode's return so far, before any shaping."""

    def __init__(self, env: _Env, key: str | None = None) -> None:
        keeper = score_keeper_of(env)
        super().__init__(env if keeper else ScoreKeeper(env), key)
        self._return_so_far = partial(getattr, keeper or self.env, "raw_return")
        self._declare_unbounded(flatdim(self._box) + 1)

    def _begin(self, part: Array, seed: int | None) -> None:
        self._return = 0.0

    def _advance(self, part: Array, action: Any, info: dict[str, Any]) -> None:
        self._return = self._return_so_far()

    def _show(self, part: Array) -> Array:
        return np.append(part, self._return).astype(np.float32)


class ScaleReward(gymnasium.RewardWrapper[Any, Any]):
    """Gives `scale` × reward + `offset`."""

    def __init__(self, env: _Env, scale: float = 1.0, offset: float = 0.0) -> None:
        super().__init__(env)
        self._scale, self._offset = scale, offset

    def reward(self, reward: SupportsFloat) -> float:
        return self._scale * float(reward) + self._offset


class FallPenalty(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Subtracts `penalty` where an episode terminates, and nothing at a time limit.

    It has shown no clear gain on Hopper (docs/controls.md).
    """

    def __init__(self, env: _Env, penalty: NonNegative = 2.0) -> None:
        super().__init__(env)
        self._penalty = penalty

    def step(self, action: Any) -> _Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        shaped = float(reward) - self._penalty if terminated else reward
        return observation, shaped, terminated, truncated, info
