"""Maps, with a start and a goal for each agent."""

import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage  # type: ignore[import-untyped]

from ....contracts import Array
from .settings import Lesson

_NEIGHBOURS = ndimage.generate_binary_structure(2, 1)


class Board:
    """A set of cells is the bits of one integer, so a search takes each step for all at once.

    A cell's number counts row by row, with a wall after each row.
    """

    def __init__(self, obstacles: Array) -> None:
        height, width = self.shape = obstacles.shape
        self.stride: int = width + 1
        free = np.zeros((height, self.stride), bool)
        free[:, :width] = ~obstacles
        self.free = int.from_bytes(np.packbits(free, bitorder="little").tobytes(), "little")

    def cell(self, place: Array) -> int:
        return int(place[0]) * self.stride + int(place[1])

    def places(self, cells: int) -> Array:
        """The row and the column of each cell of a set."""
        count = self.shape[0] * self.stride
        data = np.frombuffer(cells.to_bytes(count // 8 + 2, "little"), np.uint8)
        return np.argwhere(
            np.unpackbits(data, count=count, bitorder="little").reshape(-1, self.stride)
        )

    def around(self, cells: int) -> int:
        return cells << 1 | cells >> 1 | cells << self.stride | cells >> self.stride

    def rings(self, cell: int, walls: int = 0) -> Iterator[int]:
        """The cells at distance 0, 1, 2, … from one."""
        ring = 1 << cell
        unseen = self.free & ~ring & ~walls
        while ring:
            yield ring
            ring = self.around(ring) & unseen
            unseen ^= ring

    def distance(self, start: int, goal: int, walls: int = 0) -> int | None:
        found = (steps for steps, ring in enumerate(self.rings(start, walls)) if ring >> goal & 1)
        return next(found, None)


@dataclass(frozen=True)
class Problem:
    obstacles: Array
    # A row and a column for each agent.
    starts: Array
    goals: Array


def random_problem(lesson: Lesson, rng: np.random.Generator) -> Problem:
    """Obstacles that shut an agent or its goal in are cleared, one by one."""
    size, density = lesson.size, lesson.density
    if isinstance(density, tuple):
        density = rng.triangular(*density) if density[0] < density[2] else density[0]
    blocked, free = np.split(rng.permutation(size * size), [round(density * size * size)])
    obstacles = np.zeros((size, size), bool)
    obstacles.flat[blocked] = True
    ends = np.stack([free[: lesson.agents], rng.permutation(free)[: lesson.agents]])
    starts, goals = np.stack(np.divmod(ends, size), -1)
    regions = regions_of(obstacles)
    for start, goal in ends.T:
        while regions.flat[start] != regions.flat[goal]:
            smaller = min((regions == regions.flat[each] for each in (start, goal)), key=np.sum)
            border = np.argwhere(ndimage.binary_dilation(smaller) & obstacles)
            obstacles[tuple(rng.choice(border))] = False
            regions = regions_of(obstacles)
    return Problem(obstacles, starts, goals)


def regions_of(obstacles: Array) -> Array:
    """For each free cell, a number that it shares with just those that it can reach."""
    regions: Array = ndimage.label(~obstacles, _NEIGHBOURS)[0]
    return regions


class GivenMap:
    """Each goal is drawn from the cells that its agent can reach."""

    def __init__(self, obstacles: Array) -> None:
        self.obstacles, self._free = obstacles, np.flatnonzero(~obstacles)
        self._regions = regions_of(obstacles).ravel()
        self._by_region = self._regions.argsort(kind="stable")
        self._ends = np.bincount(self._regions).cumsum()

    def draw_problem(self, agents: int, rng: np.random.Generator) -> Problem:
        starts, goals = rng.choice(self._free, agents, replace=False), []
        taken: dict[int, list[int]] = defaultdict(list)
        for region in self._regions[starts]:
            cells = self._by_region[self._ends[region - 1] : self._ends[region]]
            place = int(rng.integers(len(cells) - len(taken[region])))
            for other in taken[region]:  # From its place among the cells that are left.
                place += other <= place
            bisect.insort(taken[region], place)
            goals.append(cells[place])
        places = np.stack(np.divmod(np.array([starts, goals]), self.obstacles.shape[1]), -1)
        return Problem(self.obstacles, *places)
