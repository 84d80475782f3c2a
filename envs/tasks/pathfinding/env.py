"""The task as an env."""

import math
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ....common.imports import suggest
from ....contracts import Array, ConfigError, RunError, T, from_records
from ...array_env import ArrayEnv
from .drawing import draw
from .maps import GivenMap, Problem, random_problem
from .movingai import read_map, read_scenario
from .planner import plan, sum_of_costs
from .settings import Lesson, Settings
from .worlds import MOVES, Worlds

_MOST_FAILURES = 20
_MOST_SEEN = 50_000_000
_MOST_PATH_CELLS = 1_000_000_000
_ADAPTERS: dict[type, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (Lesson, Settings)}


class PathFinding(ArrayEnv[Worlds]):
    """One of some `Worlds`. Its arguments are the fields of `Settings`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self.render_mode = render_mode
        self._settings = settings = _checked(Settings, arguments, "env.kwargs")
        self._shape: tuple[int, ...] = (settings.size, settings.size)
        self._map = self._scenario = None
        if settings.map_file:
            obstacles = read_map(settings.map_file)
            self._map, self._shape = GivenMap(obstacles), obstacles.shape
            if settings.agents > (free := int((~obstacles).sum())):
                raise ConfigError(f"the map has only {free} free cells.", "env.kwargs.agents")
            if settings.scenario_file:
                self._scenario = read_scenario(settings.scenario_file, obstacles, settings.agents)
        view = (2 * settings.window + 1) ** 2 if settings.window else math.prod(self._shape)
        if (cells := settings.agents * view) > _MOST_SEEN:
            raise ConfigError(
                f"the agents would see {cells:,} cells at each step, and the limit is "
                f"{_MOST_SEEN:,}. Give them a smaller window.",
                "env.kwargs.window",
            )
        cells = settings.agents * math.prod(self._shape)
        if settings.needs_paths and cells > _MOST_PATH_CELLS:
            raise ConfigError(
                f"shortest paths take a byte for each agent and cell, which are {cells:,}, and the "
                f"limit is {_MOST_PATH_CELLS:,}. Use fewer agents.",
                "env.kwargs.agents",
            )
        super().__init__(settings.agents, len(MOVES))
        self.observation_space = self.worlds.space

    def make_worlds(self, count: int) -> Worlds:
        return Worlds(self._settings, self._shape, count)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.problem = self._draw_problem(self.check_options(options), self.np_random)
        starts = self.problem.starts[None]
        self.worlds.place(self.slots, self.problem, starts, starts)
        return from_records(self.worlds.observe(self.slots)[0]), {}

    def final_info(self) -> dict[str, float]:
        worlds, (slot,) = self.worlds, self.slots
        arrived = (worlds.position[slot] == worlds.goal[slot])[worlds.present[slot]]
        info = {
            "is_success": float(arrived.mean()),
            "solved": float(arrived.all()),
            "collisions": float(worlds.collisions[slot]),
        }
        if arrived.all():
            info["makespan"] = float(worlds.steps[slot])
        if self._settings.compare_with_planner and arrived.all():
            paths = plan(self.problem, self._settings.planner_budget)
            if paths is not None and len(paths) > 1:
                info["cost_ratio"] = int(worlds.costs[slot].sum()) / sum_of_costs(paths)
        return info

    def render(self) -> Any:
        places = self.worlds.places(self.slots, self.worlds.position[self.slots])
        return draw(self.problem, places[0], self._shape)

    def check_options(self, options: Mapping[str, Any] | None) -> Lesson:
        own, key = self._settings, "curriculum.lessons"
        if not options:
            return own
        if self._map is not None and options.keys() - {"agents"}:
            raise ConfigError("on a map from a file, a lesson can set only agents.", key)
        usual = {each.name: getattr(own, each.name) for each in fields(Lesson)}
        if self._map is not None:
            usual |= {"size": max(self._shape), "density": 0}
        lesson = _checked(Lesson, usual | dict(options), key)
        for name in ("size", "agents"):
            if (value := asdict(lesson)[name]) > usual[name]:
                raise ConfigError(
                    f"{name}={value} is more than env.kwargs.{name}. Raise that.", key
                )
        return lesson

    def demonstrate(
        self, steps: int, seed: int, options: Mapping[str, Any] | None
    ) -> tuple[Array, Array, Array]:
        """The planner's observations and actions on new maps, and where each episode ends."""
        lesson, rng = self.check_options(options), np.random.default_rng(seed)
        worlds = self.make_worlds(steps)
        actions: list[Array] = []
        ends, failures = np.zeros(steps, bool), 0
        while (done := len(actions)) < steps:
            problem = self._draw_problem(lesson, rng)
            paths = plan(problem, self._settings.planner_budget)
            if paths is None or len(paths) == 1:
                if (failures := failures + 1) == _MOST_FAILURES:
                    raise RunError(
                        f"the planner had nothing to show on {failures} maps in a row. Raise "
                        "env.kwargs.planner_budget, or lower the agents or the density."
                    )
                continue
            paths, failures = paths[: steps - done + 1], 0
            slots = done + np.arange(len(paths) - 1)
            worlds.place(slots, problem, paths[:-1], np.concatenate([paths[:1], paths[:-2]]))
            chosen = (np.diff(paths, axis=0)[:, :, None] == MOVES).all(-1).argmax(-1)
            actions += list(np.pad(chosen, ((0, 0), (0, self._settings.agents - lesson.agents))))
            ends[slots[-1]] = True
        return worlds.observe(np.arange(steps)), np.array(actions), ends

    def _draw_problem(self, lesson: Lesson, rng: np.random.Generator) -> Problem:
        if whole := self._scenario:
            return Problem(
                whole.obstacles, whole.starts[: lesson.agents], whole.goals[: lesson.agents]
            )
        if self._map is not None:
            return self._map.draw_problem(lesson.agents, rng)
        return random_problem(lesson, rng)


def _checked(kind: type[T], values: Mapping[str, Any], key: str) -> T:
    known = [each.name for each in fields(kind)]  # type: ignore[arg-type]
    for name in values.keys() - known:
        raise ConfigError(f"path finding has no {name}. {suggest(name, known)}", key)
    try:
        checked: T = _ADAPTERS[kind].validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"{first['loc'][0]} is {first['input']!r}. " if first["loc"] else ""
        raise ConfigError(f"{where}{first['msg'].removeprefix('Value error, ')}.", key) from None
    return checked
