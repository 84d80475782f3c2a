"""Tells kinds of spaces apart."""

from collections.abc import Collection
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ..common.images import SMALLEST_GRID, SMALLEST_IMAGE, has_channels_first
from ..contracts import MASK, Array, ConfigError, Space, Spaces, dtype_of

_FEW_VALUES = 11


def image_shape(space: Space) -> tuple[int, int, int] | None:
    """Height, width and channels, if the space holds images that a CNN can take."""
    shape = grid_shape(space)
    return shape if shape and space.dtype == np.uint8 and min(shape[:2]) >= SMALLEST_IMAGE else None


def grid_shape(space: Space) -> tuple[int, int, int] | None:
    """Height, width and channels of any `Box` with two axes of cells, however small."""
    if not isinstance(space, Box) or len(space.shape) not in (2, 3):
        return None
    if channels_first(space):
        channels, height, width = space.shape
    else:
        height, width, channels = (*space.shape, 1)[:3]
    return (height, width, channels) if min(height, width) >= SMALLEST_GRID else None


def channels_first(space: Space) -> bool:
    """A space may say so itself, as `FrameStack`'s does. Otherwise its shape tells."""
    return getattr(space, "channels_first", has_channels_first(space.shape or ()))


def parts_of(space: Space) -> dict[tuple[str, ...], Space]:
    """The spaces in a dictionary, by the keys that lead to them. Any other is its own one part."""
    if not isinstance(space, Dict):
        return {(): space}
    return {(key, *path): part for key in space for path, part in parts_of(space[key]).items()}


def visible_parts(space: Space, unhidden: Collection[str] = ()) -> dict[tuple[str, ...], Space]:
    """The parts that networks see: no action mask and nothing under a `_key`, unless `unhidden`."""
    parts = {"/".join(path): (path, part) for path, part in parts_of(space).items()}
    hidden = {name for name, (path, _) in parts.items() if any(key[:1] == "_" for key in path)}
    hidden |= {MASK} & parts.keys()
    for name in set(unhidden) - hidden:
        known = f"It hides {', '.join(sorted(hidden)) or 'nothing'}."
        raise ConfigError(f"the observation hides no {name}. {known}", "algo.network.unhidden")
    visible = dict(each for name, each in parts.items() if name in unhidden or name not in hidden)
    if not visible:
        raise ConfigError(
            f"{MASK} and a key that begins with an underscore are hidden from the networks, and "
            "the observation has no other. Rename those that the policy may see.",
            "env",
        )
    return visible


def part_at(path: tuple[str, ...], values: Any) -> Any:
    """One part of records, or of dictionaries."""
    return reduce(getitem, path, values)


def bounded_dimensions(space: Box) -> Array:
    """Envs write "unbounded" as infinity, or as the largest float or 32-bit integer."""
    largest = 1e30 if space.low.dtype.kind == "f" else 2**31 - 1
    return (space.low > -largest) & (space.high < largest)


def as_choices(space: Space, most: int = _FEW_VALUES) -> MultiDiscrete | None:
    """A `Box` of whole numbers as choices, if no dimension has more than `most` values."""
    if not isinstance(space, Box) or space.low.dtype.kind == "f":
        return None
    counts = space.high.astype(float) - space.low + 1
    return MultiDiscrete(counts.astype(int), start=space.low) if counts.max() <= most else None


def is_read_by_kind(space: Space) -> bool:
    """Whether `algo.network.reading` makes a difference."""
    return any(
        (holds_flags(part) and bool(path or not isinstance(part, Discrete)))
        for path, part in parts_of(space).items()
    )


def holds_flags(space: Space) -> bool:
    """Whether networks get only zeros and ones of it."""
    if isinstance(space, Box):
        return bool(space.low.dtype.kind != "f" and space.low.min() >= 0 and space.high.max() <= 1)
    return isinstance(space, Discrete | MultiDiscrete | MultiBinary)


def storage_dtype(space: Space) -> np.dtype[np.generic]:
    """Networks compute in float32, so wider floats are not worth keeping."""
    return dtype_of(space, floats=np.float32)


def spaces_fit(one: Spaces, other: Spaces) -> bool:
    """Whether one policy can drive both. The bounds of observations do not matter."""
    sizes = [
        {
            path: (part.shape, getattr(part, "n", 0))
            for path, part in parts_of(each.observation).items()
        }
        for each in (one, other)
    ]
    return sizes[0] == sizes[1] and bool(one.action == other.action)


def has_images(space: Space) -> bool:
    return any(map(image_shape, parts_of(space).values()))
