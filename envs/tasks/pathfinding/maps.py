"""Maps, with a start and a goal for each agent."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....contracts import Array
from .settings import Lesson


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

    def region(self, cell: int) -> int:
        return sum(self.rings(cell))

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
    board = Board(obstacles)
    for start, goal in zip(starts, goals, strict=True):
        while board.distance(board.cell(start), board.cell(goal)) is None:
            regions = (board.region(board.cell(each)) for each in (start, goal))
            smaller = min(regions, key=int.bit_count)
            border = board.places(board.around(smaller) & Board(~obstacles).free)
            obstacles[tuple(rng.choice(border))] = False
            board = Board(obstacles)
    return Problem(obstacles, starts, goals)


def problem_on(obstacles: Array, agents: int, rng: np.random.Generator) -> Problem:
    """On a given map, each goal is drawn from the cells that its agent can reach."""
    board, goals, taken = Board(obstacles), [], 0
    starts = rng.choice(np.argwhere(~obstacles), agents, replace=False)
    for start in starts:
        goals.append(rng.choice(board.places(board.region(board.cell(start)) & ~taken)))
        taken |= 1 << board.cell(goals[-1])
    return Problem(obstacles, starts, np.array(goals))
