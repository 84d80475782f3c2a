"""A large buffer in a form that checkpoints can store piece by piece."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...contracts import Array


@dataclass
class CircularBuffer:
    """A log whose entry t stands in `rows[t % len(rows)]`, and never changes until it is replaced.

    As a value in an env's state (`Algorithm.env_states`), each entry is saved once however many
    checkpoints hold it, and a resume fills the new learner's own buffer in place.
    """

    rows: Array
    written: int = 0
    # The checkpoints' own notes: the start, the stop and the chunk of each piece on disk.
    saved: list[tuple[int, int, str]] = field(default_factory=list)

    @property
    def oldest(self) -> int:
        return max(self.written - len(self.rows), 0)

    def excerpt(
        self, start: int, stop: int, layout: np.dtype[Any]
    ) -> tuple["CircularBuffer", Array]:
        """An empty buffer for the saved pieces that hold some entries, and their rows in it."""
        pieces = [each for each in self.saved if each[0] < stop and each[1] > start]
        first, size = pieces[0][0], pieces[-1][1] - pieces[0][0]
        buffer = CircularBuffer(
            np.zeros(size, layout), size, [(a - first, b - first, c) for a, b, c in pieces]
        )
        return buffer, buffer.rows[start - first : stop - first]
