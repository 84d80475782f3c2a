"""What goal envs share, and how a goal that is set after a reset gets through wrappers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import gymnasium

from ..contracts import Array

GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")

GoalObservation: TypeAlias = dict[str, Array]
_Env: TypeAlias = gymnasium.Env[Any, Any]


class WrappedGoalEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """`set_goal` gives an observation, which wrappers must see as the episode's first.

    So they are reset again, while the env below them only takes its new goal.
    """

    def __init__(self, env: _Env, wrappers: Sequence[Callable[[_Env], _Env]]) -> None:
        env = self._below = _GoalForReset(env)
        for wrapper in wrappers:
            env = wrapper(env)
        super().__init__(env)

    def reset(self, **start: Any) -> tuple[Any, dict[str, Any]]:
        self._start = start
        return self.env.reset(**start)

    def set_goal(self, goal: Array) -> Any:
        self._below.goal_to_set = goal
        return self.env.reset(**self._start)[0]


class _GoalForReset(gymnasium.Wrapper[Any, Any, Any, Any]):
    goal_to_set: "Array | None" = None
    _info: dict[str, Any]

    def reset(self, **start: Any) -> tuple[Any, dict[str, Any]]:
        goal, self.goal_to_set = self.goal_to_set, None
        if goal is not None:
            return self.env.get_wrapper_attr("set_goal")(goal), self._info
        observation, self._info = self.env.reset(**start)
        return observation, self._info
