"""Looks for NaN and infinity in what envs give, at almost no cost while there is none."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..contracts import Array, Step

_FEW_NUMBERS = 64  # Python adds up this many before NumPy has started.


class Finiteness:
    def __init__(self, latest: Step) -> None:
        self._floats = {"reward": latest.reward} | _floats_in(latest.observation, "observation")
        self._sums = [_sum_of(each) for each in self._floats.values()]

    def first_fault(self) -> tuple[int, str] | None:
        """The slot of an env, and the part with its value."""
        for total in self._sums:
            if not math.isfinite(total()):
                return self._search()
        return None

    def _search(self) -> tuple[int, str] | None:
        for name, values in self._floats.items():
            if not (finite := np.isfinite(values)).all():
                slot, *element = where = np.argwhere(~finite)[0].tolist()
                return slot, f"{name}{element or ''}, {values[tuple(where)]}"
        return None  # Only the sum has overflowed.


def _floats_in(array: Array, name: str) -> dict[str, Array]:
    """Views of the parts that could hold a NaN, each under a name for a message."""
    parts = [_floats_in(array[key], f"{name}[{key!r}]") for key in array.dtype.names or ()]
    own = {name: array} if array.dtype.kind == "f" else {}
    return own | {label: values for part in parts for label, values in part.items()}


def _sum_of(values: Array) -> Callable[[], Any]:
    """Gives one cheap number that is not finite if one of the values is not."""
    if values.size <= _FEW_NUMBERS and values.flags.c_contiguous and values.dtype.char in "fd":
        return partial(sum, values.reshape(-1).data)
    return partial(np.vdot, values, values)
