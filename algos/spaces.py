"""Tells kinds of spaces apart, and stores spaces as plain data."""

from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ..contracts import Array, Space, State, dtype_of

SMALLEST_IMAGE = 36  # The large CNN's kernels leave one pixel of this.
SMALLEST_GRID = 4


def image_shape(space: Space) -> tuple[int, int, int] | None:
    """Height, width and channels, if the space holds images that a CNN can take."""
    shape = grid_shape(space)
    return shape if shape and space.dtype == np.uint8 and min(shape[:2]) >= SMALLEST_IMAGE else None


def grid_shape(space: Space) -> tuple[int, int, int] | None:
    """Height, width and channels of any `Box` with two axes of cells, however small."""
    if not isinstance(space, Box) or len(space.shape) not in (2, 3):
        return None
    if has_channels_first(space):
        channels, height, width = space.shape
    else:
        height, width, channels = (*space.shape, 1)[:3]
    return (height, width, channels) if min(height, width) >= SMALLEST_GRID else None


def has_channels_first(space: Box) -> bool:
    if len(space.shape) != 3:
        return False
    first, middle, last = space.shape
    # A small square grid may have more channels than cells to a side.
    return first != middle and (first < last or SMALLEST_GRID <= middle == last < SMALLEST_IMAGE)


def parts_of(space: Space) -> dict[tuple[str, ...], Space]:
    """The spaces in a dictionary, by the keys that lead to them. Any other is its own one part."""
    if not isinstance(space, Dict):
        return {(): space}
    return {(key, *path): part for key in space for path, part in parts_of(space[key]).items()}


def part_at(path: tuple[str, ...], values: Any) -> Any:
    """One part of records, or of dictionaries."""
    return reduce(getitem, path, values)


def bounded_dimensions(space: Box) -> Array:
    """Envs write "unbounded" as infinity or as the largest float."""
    return (space.low > -1e30) & (space.high < 1e30)


def storage_dtype(space: Space) -> np.dtype[np.generic]:
    """Networks compute in float32, so wider floats are not worth keeping."""
    return dtype_of(space, floats=np.float32)


def space_to_state(space: Space) -> State:
    match space:
        case Box():
            return {"kind": "box", "low": space.low, "high": space.high}
        case Discrete():
            return {"kind": "discrete", "n": int(space.n), "start": int(space.start)}
        case MultiDiscrete():
            return {"kind": "multi_discrete", "n": space.nvec, "start": space.start}
        case MultiBinary():
            return {"kind": "multi_binary", "n": space.n}
        case Dict():
            return {"kind": "dict", "parts": [[k, space_to_state(v)] for k, v in space.items()]}
    raise TypeError(f"cannot store {space}")


def space_from_state(state: State) -> Space:
    match state["kind"]:
        case "box":
            return Box(state["low"], state["high"], dtype=state["low"].dtype)
        case "discrete":
            return Discrete(state["n"], start=state["start"])
        case "multi_discrete":
            return MultiDiscrete(state["n"], start=state["start"])
        case "dict":
            return Dict([(key, space_from_state(part)) for key, part in state["parts"]])
    return MultiBinary(state["n"])
