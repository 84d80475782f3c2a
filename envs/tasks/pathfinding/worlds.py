"""The rules, as arrays over worlds and agents."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, MultiBinary

from ....contracts import BLOCKING, MASK, PRESENT, REWARD, STATE, TERMINATED, Array, dtype_of
from ...teams import team_space
from .maps import Board, Problem
from .paths import ShortestPaths
from .settings import Settings
from .shield import shielded

MOVES = np.array([(0, 0), (-1, 0), (0, 1), (1, 0), (0, -1)])  # Stay, up, right, down, left.
_OBSTACLE, _AGENT, _GOAL, _OWN_GOAL, _OWN_PLACE = range(5)
_USUAL_REACH = 3
_NEAR = 2  # Moves between two agents that share their delays.


class Worlds:
    """All their cells lie in one array, with a margin of obstacles around each map.

    A position is an index into that. An absent agent has one too, and leaves no mark there.
    """

    def __init__(self, settings: Settings, shape: tuple[int, ...], count: int) -> None:
        self.settings, self._shape, self._margin = settings, shape, settings.window or 1
        height, self._width = (each + 2 * self._margin for each in shape)
        # Signed, or a network would take a large map for a picture and divide it by 255.
        self._grids = np.zeros((count, height, self._width, 4), np.int8)
        self._cells = self._grids.reshape(-1, 4)
        self._corners = (np.arange(count) * height + self._margin) * self._width + self._margin
        self._moves = MOVES @ [self._width, 1]
        reach = np.arange(-self._margin, self._margin + 1)
        self._window = reach[:, None] * self._width + reach
        self._near = self._window[np.abs(reach[:, None]) + np.abs(reach) <= _NEAR]
        self._standing = np.full(len(self._cells), -1)
        self._area = height * self._width

        agents = settings.agents
        self.position, self._previous, self.goal = np.zeros((3, count, agents), int)
        self.present = np.zeros((count, agents), bool)
        # The time at which each agent last reached its goal.
        self.costs = np.zeros((count, agents), int)
        self._last_on_goal = np.zeros((count, agents), int)
        self._paths = ShortestPaths(
            count, agents, self._area * settings.needs_paths, self._moves[1:]
        )
        self.steps, self.collisions, self._max_steps = np.zeros((3, count), int)
        self._diagonal = np.ones(count)
        self._boards: dict[int, Board] = {}

        view = (*self._window.shape, 4) if settings.window else (*shape, 5)
        view = (*view[:-1], view[-1] + 8 * settings.paths)
        parts: dict[str, Any] = {
            "observation": Box(0, 1, (agents, *view), np.int8),
            **({"goal": Box(-1, 1, (agents, 3))} if settings.goal_vector else {}),
            MASK: Box(0, 1, (agents, len(MOVES)), np.int8),
            **({STATE: Box(0, 1, (*shape, 3), np.int8)} if settings.global_state else {}),
            **({BLOCKING: MultiBinary(agents)} if settings.blocking else {}),
        }
        self.space = team_space(parts, agents)
        self._layout = dtype_of(self.space)

    def place(self, slots: Array, problem: Problem, now: Array, before: Array) -> None:
        """Give some worlds one problem. `now` and `before` have its agents' places for each."""
        (height, width), agents, margin = problem.obstacles.shape, len(problem.goals), self._margin
        self._grids[slots] = 0
        self._grids[slots, ..., _OBSTACLE] = 1
        rows, columns = np.s_[margin : margin + height, margin : margin + width]
        self._grids[slots, rows, columns, _OBSTACLE] = problem.obstacles
        ends = (self.position, now), (self._previous, before), (self.goal, problem.goals)
        for positions, places in ends:
            positions[slots] = self._corners[slots, None]
            positions[slots, :agents] += places @ [self._width, 1]
        self._cells[self.position[slots, :agents], _AGENT] = 1
        self._cells[self.goal[slots, :agents], _GOAL] = 1
        self.present[slots] = np.arange(self.settings.agents) < agents
        self.costs[slots] = self.position[slots] != self.goal[slots]
        self.steps[slots] = self.collisions[slots] = self._last_on_goal[slots] = 0
        self._max_steps[slots] = self.settings.max_steps or height * width
        self._diagonal[slots] = np.hypot(height, width)
        if self.settings.needs_paths:
            walls = self._grids[slots[0], ..., _OBSTACLE] > 0
            self._paths.search(slots, walls, self.goal[slots[0], :agents])
        if self.settings.blocking:
            self._boards |= dict.fromkeys(slots.tolist(), Board(problem.obstacles))

    def step(self, slots: Array, actions: Array) -> tuple[Array, Array, Array, Array]:
        """Each world's observation, mean reward, and whether it is solved or out of time."""
        settings, present, before = self.settings, self.present[slots], self.position[slots]
        wanted, now = before + self._moves[actions] * present, before.copy()
        for row, slot in enumerate(slots.tolist() if settings.shield else ()):
            wanted[row, present[row]] = self._shielded(slot, actions[row])
        now[present] = self._resolve(before[present], wanted[present])
        self._cells[before[present], _AGENT] = 0
        self._cells[now[present], _AGENT] = 1
        self._previous[slots], self.position[slots] = before, now

        collided, is_off = now != wanted, now != self.goal[slots]
        self.steps[slots] += 1
        self.collisions[slots] += collided.sum(1)
        self.costs[slots] = np.where(is_off, self.steps[slots, None] + 1, self.costs[slots])
        self._last_on_goal[slots] = np.where(
            is_off, self._last_on_goal[slots], self.steps[slots, None]
        )
        solved = ~is_off.any(1)
        seen = self.observe(slots)
        on_goal = np.where(solved[:, None], settings.finish_reward, settings.on_goal_reward)
        rewards = np.where(is_off, settings.off_goal_reward, on_goal)
        rewards += settings.collision_reward * collided
        if settings.delay_reward or settings.neighbour_delay_reward:
            delays = self._paths.delays(slots, before, now, self.goal[slots])
            nearby = self._paths.summed_nearby(present, before, delays, self._near)
            rewards += settings.delay_reward * delays + settings.neighbour_delay_reward * nearby
        if settings.blocking:
            rewards += settings.blocking_reward * seen[BLOCKING]
        seen[REWARD], seen[TERMINATED] = rewards * present, solved[:, None]
        out_of_time = ~solved & (self.steps[slots] >= self._max_steps[slots])
        return seen, (rewards * present).sum(1) / present.sum(1), solved, out_of_time

    def observe(self, slots: Array) -> Array:
        seen, margin = np.zeros(len(slots), self._layout), self._margin
        now, goal = self.position[slots], self.goal[slots]
        seen[PRESENT] = self.present[slots]
        maps = np.s_[slots, margin:-margin, margin:-margin, :_OWN_GOAL]
        if self.settings.global_state:
            seen[STATE] = self._grids[maps]
        here, there = self.places(slots, now), self.places(slots, goal)
        view = seen["observation"]
        if self.settings.paths or self.settings.window:
            in_view = self._in_view(slots)
        if self.settings.paths:
            view[..., -8:] = self._paths.in_view(slots, self.present[slots], now, in_view)
        if self.settings.window:  # A cell's four bytes are fetched as one number.
            cells = self._cells.view(np.uint32).take(in_view)
            view[..., :4] = cells[..., None].view(np.int8)
            here, there = np.full_like(here, margin), there - here + margin
        else:
            view[..., :_OWN_GOAL] = self._grids[maps][:, None]
            _mark(view, here, _OWN_PLACE, 1)
        _mark(view, here, _AGENT, 0)
        _mark(view, there, _GOAL, 0)
        _mark(view, there, _OWN_GOAL, 1)

        reached = now[..., None] + self._moves
        is_taken = self._cells[reached, _OBSTACLE]
        if self.settings.mask_agents:
            is_taken |= self._cells[reached, _AGENT]
        seen[MASK] = (is_taken == 0) & (reached != self._previous[slots][..., None])
        seen[MASK][..., 0] = 1
        if self.settings.goal_vector:
            length = np.hypot(*np.moveaxis(there - here, -1, 0))
            seen["goal"][..., 0] = length / self._diagonal[slots, None]
            seen["goal"][..., 1:] = (there - here) / np.maximum(length, 1)[..., None]
        if self.settings.blocking:
            seen[BLOCKING] = self._blocking(slots)
        return seen

    def places(self, slots: Array, positions: Array) -> Array:
        """Rows and columns, on a last axis."""
        return np.stack(np.divmod(positions - self._corners[slots, None], self._width), -1)

    def _resolve(self, here: Array, wanted: Array) -> Array:
        """Whoever meets an obstacle, would swap or contests a cell stays, which may stop others."""
        going = np.where(self._cells[wanted, _OBSTACLE], here, wanted)
        self._standing[here] = np.arange(len(here))
        other = self._standing[going]
        self._standing[here] = -1
        stopped = (other >= 0) & (going[other] == here)
        while True:
            going[stopped] = here[stopped]
            _, groups, counts = np.unique(going, return_inverse=True, return_counts=True)
            if not (stopped := (counts[groups] > 1) & (going != here)).any():
                return going

    def _in_view(self, slots: Array) -> Array:
        """The positions of the cells that each agent sees."""
        if self.settings.window:
            cells: Array = self.position[slots][..., None, None] + self._window
        else:
            rows, columns = np.indices(self._shape)
            cells = self._corners[slots, None, None, None] + rows * self._width + columns
            cells = cells.repeat(self.settings.agents, 1)
        return cells

    def _shielded(self, slot: int, actions: Array) -> tuple[int, ...]:
        present, slots = self.present[slot], np.array([slot])
        now = self.position[slot, present]
        reached, bits = now[:, None] + self._moves, self._paths.at(slots, self.position[slots])[0]
        is_free, waits = self._cells[reached, _OBSTACLE] == 0, self._last_on_goal[slot, present]
        # Ties fall by chance, which follows from the state, so that an episode can be replayed.
        rng = np.random.default_rng([self.steps[slot], *now % self._area])
        return shielded(reached, is_free, actions[present], bits[present], waits, rng)

    def _blocking(self, slots: Array) -> Array:
        """Whether an agent, as a wall, cuts a near one off or sends it a window's width around."""
        reach, present = self.settings.window or _USUAL_REACH, self.present[slots]
        here, there = (self.places(slots, each[slots]) for each in (self.position, self.goal))
        gaps = np.abs(here[:, :, None] - here[:, None]).max(-1)
        travels = present & (here != there).any(-1)
        near = (gaps > 0) & (gaps < reach) & present[:, :, None] & travels[:, None]
        blocking = np.zeros_like(present)
        for row, agent, other in np.argwhere(near).tolist():
            board = self._boards[slots[row]]
            ends = board.cell(here[row, other]), board.cell(there[row, other])
            around = board.distance(*ends, walls=1 << board.cell(here[row, agent]))
            if around is None or around - (board.distance(*ends) or 0) > 2 * reach:
                blocking[row, agent] = True
        return blocking


def _mark(views: Array, places: Array, channel: int, value: int) -> None:
    """Set one cell of each agent's view, where it lies inside."""
    worlds, agents = np.nonzero(((places >= 0) & (places < views.shape[2:4])).all(-1))
    views[worlds, agents, *places[worlds, agents].T, channel] = value
