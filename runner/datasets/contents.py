"""What a reader finds in a file, and the memory that it may take."""

from dataclasses import dataclass, field

import numpy as np
import psutil

from ...algos.data.dataset_checks import Arrays, UnfitError
from ...contracts import Array, Spaces


@dataclass(frozen=True)
class Contents:
    arrays: Arrays
    # Those that the file declares.
    spaces: Spaces | None = None
    # A table's names for its episodes, and its columns by what they are read as.
    labels: "Array | None" = None
    columns: dict[str, list[str]] = field(default_factory=dict)


def check_room(size: float) -> None:
    if size > (free := psutil.virtual_memory().available):
        raise UnfitError(
            f"would take {size / 1e9:,.1f} GB, and this machine has {free / 1e9:,.1f} GB of "
            "memory free. Give fewer episodes or columns."
        )


class GrowingArrays:
    """Joins pieces in place, where `numpy.concatenate` would need the memory twice."""

    def __init__(self) -> None:
        self._bytes: dict[str, bytearray] = {}
        self._firsts: Arrays = {}

    def add(self, pieces: Arrays) -> None:
        for name, piece in pieces.items():
            first = self._firsts.setdefault(name, piece[:0].copy())
            if piece.shape[1:] != first.shape[1:]:
                raise UnfitError(
                    f"has {name} of shape {first.shape[1:]}, and later of {piece.shape[1:]}."
                )
            self._bytes.setdefault(name, bytearray()).extend(piece.astype(first.dtype).tobytes())

    def arrays(self) -> Arrays:
        return {
            name: np.frombuffer(self._bytes[name], first.dtype).reshape(-1, *first.shape[1:])
            for name, first in self._firsts.items()
        }
