"""Tells kinds of spaces apart."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from ..common.images import SMALLEST_GRID, SMALLEST_IMAGE, has_channels_first
from ..contracts import MASK, Array, ConfigError, Space, Spaces, child_at, children_of, dtype_of

_FEW_VALUES = 11  # Up to so many whole numbers, an on-policy actor has a logit for each.
MOST_JOINT = 256  # The combinations of choices that a Q-function values one by one.


def image_shape(space: Space) -> tuple[int, int, int] | None:
    """Height, width and channels, if the space holds images that a CNN can take.

    An oblong matrix with no lower bound is taken for a table, such as a window of prices,
    and signed integers of 0 and 1 for the cells of a map.
    """
    shape = grid_shape(space)
    if shape is None or min(shape[:2]) < SMALLEST_IMAGE:
        return None
    assert isinstance(space, Box)
    is_table = len(space.shape) == 2 and shape[0] != shape[1] and space.low.min() < -1e30
    is_map = space.low.dtype.kind == "i" and holds_flags(space)
    return None if is_table or is_map else shape


def holds_bytes(space: Space) -> bool:
    """Whether it is one image of bytes, and no stack of them along a further axis."""
    return bool(image_shape(space) and space.dtype == np.uint8 and len(space.shape or ()) < 4)


def grid_shape(space: Space) -> tuple[int, int, int] | None:
    """Height, width and channels of any `Box` with two axes of cells, however small.

    Of four axes, the first holds frames, whose channels all count.
    """
    if not isinstance(space, Box) or len(space.shape) not in (2, 3, 4):
        return None
    frames, one = math.prod(space.shape[:-3]), space.shape[-3:]
    if channels_first(space):
        channels, height, width = one
    else:
        height, width, channels = (*one, 1)[:3]
    return (height, width, frames * channels) if min(height, width) >= SMALLEST_GRID else None


def channels_first(space: Space) -> bool:
    """A space may say so itself, as `FrameStack`'s does. Otherwise its shape tells."""
    return getattr(space, "channels_first", has_channels_first((space.shape or ())[-3:]))


def parts_of(space: Space) -> dict[tuple[str, ...], Space]:
    """The spaces in a `Dict` or a `Tuple`, by the keys that lead to them. Any other is one part."""
    if not (children := children_of(space)):
        return {(): space}
    return {
        (key, *path): part
        for key, child in children.items()
        for path, part in parts_of(child).items()
    }


def mask_parts(space: Space) -> dict[tuple[str, ...], Space]:
    """The action mask: one array, or several that lie end to end."""
    return {path: part for path, part in parts_of(space).items() if path[:1] == (MASK,)}


def is_under(path: tuple[str, ...], names: Collection[str]) -> bool:
    """Whether a part, or a space that holds it, is among names such as `arm/angle`."""
    return any("/".join(path[: end + 1]) in names for end in range(len(path)))


def without(space: Space, names: Collection[str], at: tuple[str, ...] = ()) -> Space:
    """Less some parts. A `Tuple` that loses one becomes a `Dict`, so that the rest keep theirs."""
    if not any(is_under((*at, *path), names) for path in parts_of(space)):
        return space
    return Dict(
        [
            (key, without(child, names, (*at, key)))
            for key, child in children_of(space).items()
            if not all(is_under((*at, key, *path), names) for path in parts_of(child))
        ]
    )


def visible_parts(space: Space, unhidden: Collection[str] = ()) -> dict[tuple[str, ...], Space]:
    """The parts that networks see: no action mask and nothing under a `_key`, unless `unhidden`."""
    parts, masks = parts_of(space), mask_parts(space)
    hidden = [path for path in parts if path in masks or any(key[:1] == "_" for key in path)]
    for name in unhidden:
        if not any(is_under(path, [name]) for path in hidden):
            known = f"It hides {', '.join(sorted(map('/'.join, hidden))) or 'nothing'}."
            raise ConfigError(f"the observation hides no {name}. {known}", "algo.network.unhidden")
    visible = {at: part for at, part in parts.items() if at not in hidden or is_under(at, unhidden)}
    if not visible:
        raise ConfigError(
            f"{MASK} and a key that begins with an underscore are hidden from the networks, and "
            "the observation has no other. Rename those that the policy may see.",
            "env",
        )
    return visible


def part_at(path: tuple[str, ...], values: Any) -> Any:
    """One part of records, dictionaries or tuples."""
    return reduce(child_at, path, values)


def nested(space: Space, parts: Iterator[Any]) -> Any:
    """Values in the order of `parts_of`, in the space's own dictionaries and tuples."""
    if isinstance(space, Tuple):
        return tuple(nested(each, parts) for each in space)
    if isinstance(space, Dict):
        return {key: nested(each, parts) for key, each in space.items()}
    return next(parts)


class Assembler:
    """Joins batches of a space's parts: arrays into records, and tensors as `nested` does."""

    def __init__(self, space: Space) -> None:
        self._space, self._layout, self._paths = space, dtype_of(space), [*parts_of(space)]

    def __call__(self, parts: Sequence[Any]) -> Any:
        if not self._layout.names or not isinstance(parts[0], np.ndarray):
            return nested(self._space, iter(parts))
        records = np.zeros(len(parts[0]), self._layout)
        for path, part in zip(self._paths, parts, strict=True):
            part_at(path, records)[...] = part
        return records


def bounded_dimensions(space: Box) -> Array:
    """Envs write "unbounded" as infinity, or as the largest float or 32-bit integer."""
    largest = 1e30 if space.low.dtype.kind == "f" else 2**31 - 1
    return (space.low > -largest) & (space.high < largest)


def as_choices(space: Space, most: int = _FEW_VALUES) -> MultiDiscrete | None:
    """Any space of choices in one form. A `Box` needs at most `most` whole numbers a dimension."""
    match space:
        case MultiDiscrete():
            return space
        case Discrete():
            return MultiDiscrete(np.array(space.n), start=np.array(space.start))
        case MultiBinary():
            return MultiDiscrete(np.full(space.shape, 2))
        case Box() if space.low.dtype.kind != "f":
            counts = np.asarray(space.high.astype(float) - space.low + 1)
            if counts.max() <= most:
                return MultiDiscrete(counts.astype(int), start=space.low)
    return None


def is_read_by_kind(space: Space) -> bool:
    """Whether `algo.network.reading` makes a difference."""
    return not isinstance(space, Discrete) and any(
        holds_flags(part) or (image_shape(part) and not holds_bytes(part))
        for part in parts_of(space).values()
    )


def holds_flags(space: Space) -> bool:
    """Whether networks get only zeros and ones of it, as flags or one-hots."""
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
    """Whether `algo.network.encoder=auto` gives some part a CNN."""
    shown = (part for at, part in parts_of(space).items() if all(key[:1] != "_" for key in at))
    return any(map(image_shape, shown))
