"""The task's arguments."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le

from ....contracts import Count, Section

LONGEST_SIDE = 4096

Density = Annotated[float, Ge(0), Le(0.9)]


@dataclass(frozen=True, kw_only=True)
class Lesson(Section):
    """What a reset's options may change."""

    size: Annotated[int, Ge(2), Le(LONGEST_SIDE)] = 7
    agents: Annotated[int, Ge(1), Le(10_000)] = 4
    # The share of obstacles, or the least, likeliest and greatest of a triangular distribution.
    density: Density | tuple[Density, Density, Density] = 0.1

    def __post_init__(self) -> None:
        densities = self.density if isinstance(self.density, tuple) else (self.density,)
        if list(densities) != sorted(densities):
            raise ValueError(f"the three densities {[*densities]} must not fall")
        if self.agents > (free := self.size**2 - round(densities[-1] * self.size**2)):
            raise ValueError(f"{self.agents} agents do not fit on {free} free cells")


@dataclass(frozen=True, kw_only=True)
class Settings(Lesson):
    # How many cells an agent sees in each direction, or None for the full map.
    window: Annotated[int, Ge(1), Le(1000)] | None = 3
    goal_vector: bool = True
    # Also the moves that shorten its way from each cell, and those of the agents that it sees.
    paths: bool = False
    # Whether the mask rules out the cells on which others stand.
    mask_agents: bool = True
    # PIBT changes the agents' moves so that none collide.
    shield: bool = False
    # The whole map, for a central critic. Without it, a policy with a window plays on any size.
    global_state: bool = False
    off_goal_reward: float = -0.1
    on_goal_reward: float = 0.3
    finish_reward: float = 2.0
    collision_reward: float = -0.4
    # For each step that an agent loses against its shortest path, and that one near it does.
    delay_reward: float = 0.0
    neighbour_delay_reward: float = 0.0
    # Whether to work out who is in another's way, which takes a search for each near pair.
    blocking: bool = False
    blocking_reward: float = -1.0
    # By default, as many as the map has cells.
    max_steps: Annotated[int, Ge(1), Le(10**12)] | None = None
    map_file: str | None = None
    scenario_file: str | None = None
    # The joint moves that the planner may try on one map.
    planner_budget: Count = 5000
    compare_with_planner: bool = False

    @property
    def needs_paths(self) -> bool:
        return self.paths or self.shield or bool(self.delay_reward or self.neighbour_delay_reward)

    def __post_init__(self) -> None:
        if not self.map_file:
            super().__post_init__()
        if self.scenario_file and not self.map_file:
            raise ValueError("a scenario_file needs its map_file")
