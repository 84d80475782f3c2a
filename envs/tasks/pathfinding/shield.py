"""Changes the moves that agents have chosen, so that none collide."""

import numpy as np

from ....contracts import Array
from .pibt import Positions, next_positions

_CHOSEN, _SHORTENING, _STAYING, _ASTRAY = range(4)


def shielded(
    reached: Array,
    is_free: Array,
    chosen: Array,
    shortening: Array,
    last_on_goal: Array,
    rng: np.random.Generator,
) -> Positions:
    """The agents' next positions. `reached` is [agent, move], and the first move is to stay.

    An agent prefers its own move, and then the shorter way. Those longest off goal go first.
    """
    ranks = np.full(reached.shape, _STAYING)
    ranks[:, 1:] = np.where(shortening[:, None] >> np.arange(4) & 1, _SHORTENING, _ASTRAY)
    ranks[np.arange(len(chosen)), chosen] = _CHOSEN
    orders = (ranks + rng.random(ranks.shape)).argsort()
    choices = [
        cells[order[free[order]]].tolist()
        for cells, free, order in zip(reached, is_free, orders, strict=True)
    ]
    urgency = last_on_goal.argsort(kind="stable").tolist()
    following = next_positions(tuple(reached[:, 0].tolist()), urgency, choices.__getitem__)
    assert following
    return following
