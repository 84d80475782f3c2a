"""The three mazes of Zhang, Abbeel and Pinto (2020): a point finds its way to a goal."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from ...common.imports import suggest
from ...contracts import Array, ConfigError
from ..goals import GOAL_KEYS, GoalObservation

_CELLS, _SUBSTEPS, _STRIDE, _REACH = 13, 10, 0.1, 0.1
_PIXELS_PER_CELL = 32

# Walls and openings are [row, column] indices, and a start is a cell.
_at = np.s_
_RING = [_at[3:10, 3], _at[3:10, 9], _at[3, 3:10], _at[9, 3:10]]
_BAFFLES = [_at[1:4, 3], _at[6:10, 3], _at[3:7, 6], _at[9:12, 6], _at[6:10, 9], _at[3, 6:10]]
_LAYOUTS: dict[str, tuple[tuple[int, int], list[Any], list[Any]]] = {
    "a": ((1, 1), _BAFFLES, []),
    "b": ((1, 11), _RING, [_at[4:6, 3]]),
    "c": ((11, 1), _RING, []),
}


class Maze(gymnasium.Env[Any, Array]):
    """A position is (x, y) in [−1, 1]², with x along the columns of `walls` and y down its rows.

    `start` is the first position, and `goals` holds the centres of the free cells.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, layout: str = "a", render_mode: str | None = None) -> None:
        if (name := str(layout).lower()) not in _LAYOUTS:
            hint = suggest(name, _LAYOUTS)
            raise ConfigError(f"there is no maze {layout}. {hint}", "env.kwargs.layout")
        start, walls, openings = _LAYOUTS[name]
        self.walls = np.pad(np.zeros((_CELLS - 2, _CELLS - 2), bool), 1, constant_values=True)
        for wall in walls:
            self.walls[wall] = True
        for opening in openings:
            self.walls[opening] = False
        self.start = _centres(np.array(start), _CELLS)
        self.goals = _centres(np.argwhere(~self.walls), _CELLS)
        self.observation_space = Dict({key: Box(-1, 1, (2,)) for key in GOAL_KEYS})
        self.action_space = Box(-1, 1, (2,))
        self.render_mode = render_mode
        self._is_wall = self.walls.tolist()
        self._position = self._goal = self.start

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[GoalObservation, dict[str, Any]]:
        super().reset(seed=seed)
        self._position = self.start
        return self.set_goal(self.goals[self.np_random.integers(len(self.goals))]), {}

    def step(self, action: Array) -> tuple[GoalObservation, float, bool, bool, dict[str, Any]]:
        x, y = self._position.tolist()
        dx, dy = (min(max(float(each), -1), 1) * _STRIDE / _SUBSTEPS for each in action)
        for _ in range(_SUBSTEPS):
            if self._is_wall[int((y + dy + 1) * _CELLS / 2)][int((x + dx + 1) * _CELLS / 2)]:
                break
            x, y = x + dx, y + dy
        self._position = np.array([x, y])
        seen = self._observe()
        reward = float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], None))
        return seen, reward, False, False, {"is_success": reward == 0}

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Array:
        gap = achieved - desired
        return np.asarray(np.vecdot(gap, gap) < _REACH**2, np.float32) - 1

    def compute_terminated(self, achieved: Array, desired: Array, info: Any) -> Array:
        return np.zeros(achieved.shape[:-1], bool)

    def sample_goals(self, count: int, seed: int) -> Array:
        return np.random.default_rng(seed).choice(self.goals, count).astype(np.float32)

    def set_goal(self, goal: Array) -> GoalObservation:
        self._goal = np.array(goal)
        return self._observe()

    def render(self) -> Any:
        walls = self.walls.repeat(_PIXELS_PER_CELL, 0).repeat(_PIXELS_PER_CELL, 1)
        picture = np.where(walls[..., None], (60, 64, 72), (245, 245, 240)).astype(np.uint8)
        points = _centres(np.moveaxis(np.indices(walls.shape), 0, -1), len(walls))
        picture[(self.compute_reward(points, self._goal, None) == 0) & ~walls] = (110, 200, 130)
        picture[np.linalg.norm(points - self._position, axis=-1) < 0.035] = (40, 90, 200)
        return picture

    def _observe(self) -> GoalObservation:
        position, goal = self._position.astype(np.float32), self._goal.astype(np.float32)
        return {"observation": position, "achieved_goal": position.copy(), "desired_goal": goal}


def _centres(cells: Array, count: int) -> Array:
    """From (row, column) on a grid of `count` × `count` to (x, y)."""
    return (cells[..., ::-1] + 0.5) * 2 / count - 1
