"""Wrappers that change rewards, and the one that keeps count of them."""

from typing import Any, SupportsFloat

import gymnasium

from ...contracts import NonNegative

_Env = gymnasium.Env[Any, Any]
_Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]


class ReturnInInfo(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Keeps the return so far in `info[key]`, whatever outer wrappers do to the rewards."""

    def __init__(self, env: _Env, key: str) -> None:
        super().__init__(env)
        self._key, self._total = key, 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._total = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> _Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._total += float(reward)
        return observation, reward, terminated, truncated, {self._key: self._total, **info}


class ScaleReward(gymnasium.RewardWrapper[Any, Any]):
    """Gives `scale` × reward + `offset`."""

    def __init__(self, env: _Env, scale: float = 1.0, offset: float = 0.0) -> None:
        super().__init__(env)
        self._scale, self._offset = scale, offset

    def reward(self, reward: SupportsFloat) -> float:
        return self._scale * float(reward) + self._offset


class FallPenalty(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Subtracts `penalty` where an episode terminates, and nothing at a time limit."""

    def __init__(self, env: _Env, penalty: NonNegative = 2.0) -> None:
        super().__init__(env)
        self._penalty = penalty

    def step(self, action: Any) -> _Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        shaped = float(reward) - self._penalty if terminated else reward
        return observation, shaped, terminated, truncated, info
