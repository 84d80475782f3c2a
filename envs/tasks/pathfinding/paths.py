"""Which moves shorten each agent's way to its goal, from every cell."""

import numpy as np
from scipy import sparse  # type: ignore[import-untyped]
from scipy.sparse import csgraph  # type: ignore[import-untyped]

from ....contracts import Array

_CELLS_AT_ONCE = 2**22
# From four bits to four flags, whose bytes are fetched as one number.
AS_FLAGS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.int8).view(np.uint32)[:, 0]


def shortening_moves(obstacles: Array, goals: Array, moves: Array) -> Array:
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
