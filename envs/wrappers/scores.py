"""Innermost wrappers, which count an env's own rewards before any other changes them."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from ...contracts import Array
from ..conformance import REWARD_TYPES, as_reward, reset_result, step_result
from ..layers import layers_of


class KeepsScore:
    # The return so far, as it is logged.
    raw_return = 0.0
    # True after a lost life: the next reset carries on with the game and its return.
    game_goes_on = False


def score_keeper_of(env: Any) -> KeepsScore | None:
    return next((each for each in layers_of(env) if isinstance(each, KeepsScore)), None)


class ScoreKeeper(gymnasium.Wrapper[Any, Any, Any, Any], KeepsScore):
    def reset(self, **start: Any) -> tuple[Any, dict[str, Any]]:
        self.raw_return = 0.0
        return reset_result(self.env.reset(**start))

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = step_result(self.env.step(action))
        reward = reward if type(reward) in REWARD_TYPES else as_reward(reward)
        self.raw_return += float(reward)
        return seen, reward, terminated, truncated, info


class BatchScoreKeeper(VectorWrapper[Any, Any, Any, Any, Any]):
    def __init__(self, env: VectorEnv[Any, Any, Any], count: int) -> None:
        super().__init__(env)
        # Of all steps since they were last taken, as an outer wrapper may repeat actions.
        self._rewards = np.zeros(count)

    def __getattr__(self, name: str) -> Any:
        """The next wrapper expects the env itself here, with all its methods."""
        if name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        result = step_result(self.env.step(actions))
        self._rewards += as_reward(result[1], self._rewards.shape)
        return result

    def take_rewards(self) -> Array:
        rewards, self._rewards = self._rewards, np.zeros_like(self._rewards)
        return rewards
