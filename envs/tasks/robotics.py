"""Gymnasium-Robotics' Fetch and Ant maze tasks, with goals that can be drawn and set."""

from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from ...contracts import Array
from ..goals import GoalObservation


def with_goals(env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    """The package's other tasks stay as they are."""
    module = type(env.unwrapped).__module__
    if module.startswith("gymnasium_robotics.envs.fetch"):
        return FetchGoals(env)
    if module == "gymnasium_robotics.envs.maze.ant_maze_v5":
        return AntMazeGoals(env)
    return env


class _Goals(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._task: Any = env.unwrapped

    def sample_goals(self, count: int, seed: int) -> Array:
        own, self._task.np_random = self._task.np_random, np.random.default_rng(seed)
        try:
            return np.array([self._draw_goal() for _ in range(count)])
        finally:
            self._task.np_random = own

    def _draw_goal(self) -> Any:
        raise NotImplementedError


class FetchGoals(_Goals):
    def compute_terminated(self, achieved: Array, desired: Array, info: Any) -> Array:
        return np.zeros(achieved.shape[:-1], bool)

    def set_goal(self, goal: Array) -> Any:
        self._task.goal = np.array(goal, float)
        return self._task._get_obs()

    def _draw_goal(self) -> Any:
        return self._task._sample_goal()


class AntMazeGoals(_Goals):
    """Follows Fetch: sparse rewards are −1 and 0, and `observation` starts with the position."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        spaces = self._task.observation_space.spaces
        whole = Box(-np.inf, np.inf, (2 + spaces["observation"].shape[0],), np.float64)
        self.observation_space = Dict({**spaces, "observation": whole})
        self._penalty = float(self._task.reward_type == "sparse")
        # The package writes a model file for each env, and never removes it.
        Path(self._task.tmp_xml_file_path).unlink(missing_ok=True)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[GoalObservation, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=options)
        self._first = _with_position(seen)
        return self._first, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = self.env.step(action)
        info["is_success"] = info.pop("success")
        return _with_position(seen), float(reward) - self._penalty, terminated, truncated, info

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Any:
        return self._task.compute_reward(achieved, desired, info) - self._penalty

    def compute_terminated(self, achieved: Array, desired: Array, info: Any) -> Array:
        if self._task.continuing_task:
            return np.zeros(achieved.shape[:-1], bool)
        pairs = zip(achieved.reshape(-1, 2), desired.reshape(-1, 2), strict=True)
        ends = [self._task.compute_terminated(*pair, info) for pair in pairs]
        return np.reshape(ends, achieved.shape[:-1])

    def set_goal(self, goal: Array) -> GoalObservation:
        self._task.goal = np.array(goal, float)
        self._task.update_target_site_pos()
        return {**self._first, "desired_goal": self._task.goal.copy()}

    def _draw_goal(self) -> Any:
        return self._task.add_xy_position_noise(self._task.generate_target_goal())


def _with_position(seen: GoalObservation) -> GoalObservation:
    return {**seen, "observation": np.concatenate([seen["achieved_goal"], seen["observation"]])}
