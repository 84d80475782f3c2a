"""Which moves shorten each agent's way to its goal, from every cell."""

import numpy as np
from scipy import sparse  # type: ignore[import-untyped]
from scipy.sparse import csgraph  # type: ignore[import-untyped]

from ....contracts import Array

_CELLS_AT_ONCE = 2**22
# From four bits to four flags, whose bytes are fetched as one number.
_AS_FLAGS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.int8).view(np.uint32)[:, 0]


class ShortestPaths:
    """Of all agents in all worlds. Positions are those of `Worlds`, as [world, agent, …]."""

    def __init__(self, worlds: int, agents: int, area: int, moves: Array) -> None:
        self._bits, self._area, self._moves = (
            np.zeros((worlds, agents, area), np.uint8),
            area,
            moves,
        )
        # What is spread over the cells for a moment, to be read through windows.
        self._scratch = np.zeros(worlds * area, np.uint32)

    def search(self, slots: Array, obstacles: Array, goals: Array) -> None:
        found = _shortening_moves(obstacles, goals % self._area, self._moves)
        self._bits[slots, : len(goals)] = found

    def at(self, slots: Array, positions: Array) -> Array:
        """Each agent's own bits."""
        agents = self._bits.shape[1]
        shifts = (slots[:, None] * (agents - 1) + np.arange(agents)) * self._area
        bits: Array = self._bits.take((positions.T + shifts.T).T)
        return bits

    def in_view(self, slots: Array, present: Array, now: Array, cells: Array) -> Array:
        """For each cell, the agent's shortening moves from there, and those of who stands there."""
        own = self.at(slots, cells) * present[..., None, None]
        theirs = self._spread(present, now, self.at(slots, now), cells)
        return np.stack([_AS_FLAGS.take(own), _AS_FLAGS.take(theirs)], -1).view(np.int8)

    def delays(self, slots: Array, before: Array, now: Array, goals: Array) -> Array:
        """Waiting off the goal loses one step. Any move but a shortening one loses two."""
        taken = ((now - before)[..., None] == self._moves) @ (1 << np.arange(4))
        went_astray = (self.at(slots, before) & taken) == 0
        delays: Array = np.where(taken, 2 * went_astray, before != goals)
        return delays

    def summed_nearby(self, present: Array, at: Array, values: Array, offsets: Array) -> Array:
        """Over the other agents that stand at one of the offsets."""
        sums: Array = self._spread(present, at, values, at[..., None] + offsets).sum(-1) - values
        return sums

    def _spread(self, present: Array, at: Array, values: Array, read: Array) -> Array:
        """What is found at the positions `read`, with each agent's value put `at` a cell."""
        self._scratch[at[present]] = values[present]
        found = self._scratch.take(read)
        self._scratch[at[present]] = 0
        return found


def _shortening_moves(obstacles: Array, goals: Array, moves: Array) -> Array:
    """[goal, cell], with bit i set where move i leads nearer. The map's rim must be obstacles.

    Cells count row by row, and a move is what it adds to a cell's number.
    """
    free = np.flatnonzero(~obstacles)
    reached = free[:, None] + moves
    is_open = ~obstacles.ravel()[reached]
    starts = np.zeros(obstacles.size + 1, np.int32)
    starts[free + 1] = is_open.sum(1)
    edges = np.ones(is_open.sum()), reached[is_open].astype(np.int32), starts.cumsum(dtype=np.int32)
    graph = sparse.csr_array(edges, shape=(obstacles.size,) * 2)

    bits = np.zeros((len(goals), obstacles.size), np.uint8)
    count = max(_CELLS_AT_ONCE // obstacles.size, 1)
    for first in range(0, len(goals), count):
        distances = csgraph.dijkstra(graph, indices=goals[first : first + count])
        is_nearer = distances[:, reached] < distances[:, free, None]
        bits[first : first + count, free] = np.packbits(is_nearer, -1, bitorder="little")[..., 0]
    return bits
