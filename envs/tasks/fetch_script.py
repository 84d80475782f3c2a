"""A scripted policy for FetchPickAndPlace: hover over the block, take it, and carry it."""

import numpy as np

from ...contracts import Array
from ..goals import GoalObservation

_OPEN, _CLOSE = 1.0, -1.0
_GAIN = 10.0  # An action of 1 asks for 5 cm, so this asks for half of the way.
# In metres.
_HOVER, _ALIGNED, _IN_HAND, _GRIPPED = 0.05, 0.015, 0.02, 0.052


def pick_and_place(seen: GoalObservation) -> Array:
    """The action follows from the observation alone, so that a network can copy it."""
    to_block, fingers_apart = seen["observation"][6:9], seen["observation"][9:11].sum()
    if np.linalg.norm(to_block) > _IN_HAND:
        is_aligned = np.linalg.norm(to_block[:2]) < _ALIGNED
        move, grip = to_block + np.array([0, 0, 0 if is_aligned else _HOVER]), _OPEN
    elif fingers_apart > _GRIPPED:
        move, grip = to_block, _CLOSE
    else:
        move, grip = seen["desired_goal"] - seen["achieved_goal"], _CLOSE
    return np.append(np.clip(_GAIN * move, -1, 1), grip).astype(np.float32)
