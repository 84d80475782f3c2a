"""Between the actions of a network, whose bounds are ±1, and those of a `Box`."""

import math
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box

from ...contracts import Array, Space
from ..spaces import Assembler, bounded_dimensions, part_at, parts_of


class Range:
    """Scales ±1 to a space's bounds, and clips. Whole numbers each get an equal share of ±1."""

    def __init__(self, space: Box) -> None:
        self.size, self._shape = math.prod(space.shape), (-1, *space.shape)
        low, high = space.low.reshape(1, -1), space.high.reshape(1, -1)
        self._rounds = low.dtype.kind != "f"
        if self._rounds:
            low, high = low.astype(float), high.astype(float)
        bounded, margin = bounded_dimensions(space).reshape(1, -1), 0.5 * self._rounds
        start, end = np.where(bounded, low - margin, -1), np.where(bounded, high + margin, 1)
        self._numbers = ((end + start) / 2, (end - start) / 2, low, high)
        self._rescales = bool((start != -1).any() or (end != 1).any())

    def __call__(self, actions: Any) -> Any:
        library: Any
        if type(actions) is np.ndarray:
            library, (centre, radius, low, high) = np, self._numbers
        else:
            library, (centre, radius, low, high) = torch, map(actions.new_tensor, self._numbers)
        if self._rescales:
            actions = centre + radius * actions
        clipped = library.minimum(library.maximum(actions, low), high)
        if self._rounds:
            clipped = clipped.round().astype(np.int64) if library is np else clipped.round().long()
        return clipped if len(self._shape) == 2 else clipped.reshape(self._shape)

    def undone(self, actions: Array) -> Array:
        """The env's actions, within ±1."""
        centre, radius, _, _ = self._numbers
        offsets: Array = actions.reshape(len(actions), -1) - centre
        return (offsets / np.where(radius > 0, radius, 1)).clip(-1, 1)

    def __repr__(self) -> str:
        return f"Range({[each.tolist() for each in self._numbers]})"


class Ranges:
    """The same for a `Dict` or a `Tuple` of `Box`es, whose actions lie side by side."""

    def __init__(self, space: Space) -> None:
        boxes: dict[tuple[str, ...], Any] = parts_of(space)
        self._ranges = {path: Range(box) for path, box in boxes.items()}
        self._ends = [*accumulate(each.size for each in self._ranges.values())]
        self.size, self._assemble = self._ends[-1], Assembler(space)

    def __call__(self, actions: Any) -> Any:
        ranges = zip(self._ranges.values(), self._ends, strict=True)
        return self._assemble([each(actions[:, end - each.size : end]) for each, end in ranges])

    def undone(self, actions: Array) -> Array:
        return np.hstack([each.undone(part_at(at, actions)) for at, each in self._ranges.items()])


def range_of(space: Space) -> Range | Ranges:
    return Range(space) if isinstance(space, Box) else Ranges(space)
