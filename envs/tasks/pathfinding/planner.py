"""LaCAM (Okumura, 2023): a complete search over joint positions, whose moves PIBT proposes."""

import random
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from ....contracts import Array
from .maps import Board, Problem
from .pibt import Positions, next_positions


@dataclass
class _Node:
    positions: Positions
    parent: "_Node | None"
    # An agent's grows for as long as it is off its goal.
    priorities: list[float]
    # Each fixes the next cells of the most urgent agents. In the end, every joint move is tried.
    constraints: deque[Positions] = field(default_factory=lambda: deque([()]))


def plan(problem: Problem, budget: int) -> "Array | None":
    """Rows and columns by time and agent, or None if `budget` joint moves find no plan."""
    board = Board(problem.obstacles)
    starts, goals = (tuple(map(board.cell, each)) for each in (problem.starts, problem.goals))
    mover = _Mover(board, goals)
    ties = [table[cell] / len(table) for table, cell in zip(mover.distances, starts, strict=True)]
    stack = [_Node(starts, None, ties)]
    seen = {starts: stack[0]}
    while stack and stack[-1].positions != goals and budget:
        node = stack[-1]
        if not node.constraints:
            stack.pop()
            continue
        budget -= 1
        order = sorted(range(len(goals)), key=node.priorities.__getitem__, reverse=True)
        fixed = node.constraints.popleft()
        if len(fixed) < len(order):
            cells = mover.choices(node.positions[order[len(fixed)]])
            node.constraints.extend((*fixed, cell) for cell in cells)
        if following := mover.move(node.positions, order, fixed):
            waiting = zip(node.priorities, following, goals, strict=True)
            priorities = [each % 1 if cell == goal else each + 1 for each, cell, goal in waiting]
            stack.append(seen.setdefault(following, _Node(following, node, priorities)))
    if not stack or stack[-1].positions != goals:
        return None
    path = [stack[-1]]
    while path[-1].parent:
        path.append(path[-1].parent)
    return np.stack(np.divmod([each.positions for each in reversed(path)], board.stride), -1)


def sum_of_costs(paths: Array) -> int:
    """An agent's cost is the time at which it reaches its goal for good."""
    is_off = (paths != paths[-1]).any(2)
    return int((is_off * np.arange(1, len(paths) + 1)[:, None]).max(0).sum())


class _Mover:
    """Proposes joint moves, in which each agent prefers the cells nearest to its goal."""

    def __init__(self, board: Board, goals: Positions) -> None:
        cells = (board.places(board.free) @ [board.stride, 1]).tolist()
        free, moves = set(cells), (0, -board.stride, 1, board.stride, -1)
        self._next = {cell: [cell + by for by in moves if cell + by in free] for cell in cells}
        self._rng = random.Random(0)
        self.distances = [self._distances_to(goal) for goal in goals]

    def choices(self, cell: int) -> list[int]:
        return sorted(self._next[cell], key=lambda _: self._rng.random())

    def move(self, now: Positions, order: list[int], fixed: Positions) -> Positions | None:
        def preferences(agent: int) -> list[int]:
            return sorted(self.choices(now[agent]), key=self.distances[agent].__getitem__)

        return next_positions(now, order, preferences, fixed)

    def _distances_to(self, goal: int) -> dict[int, int]:
        distances, queue = {goal: 0}, [goal]
        for cell in queue:
            for each in self._next[cell]:
                if each not in distances:
                    distances[each] = distances[cell] + 1
                    queue.append(each)
        return distances
