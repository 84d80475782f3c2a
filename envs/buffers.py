"""The arrays through which envs are stepped, in one block that processes can share."""

import math
import mmap
import os
from dataclasses import dataclass, fields

import numpy as np

from ..contracts import Array, Spaces, Step, dtype_of

_ALIGNMENT = 64


@dataclass(frozen=True)
class Buffers(Step):
    action: Array
    # The episode's return before any shaping, where the env tells it, and NaN elsewhere.
    raw_return: Array
    # The `time.monotonic()` by which a busy env must have answered, and 0 for the others.
    deadline: Array

    @classmethod
    def allocate(cls, spaces: Spaces, count: int, file: int = -1) -> "Buffers":
        """Arrays for `count` envs, in private memory or else mapped from an open file."""
        observation, action = spaces.observation, spaces.action
        layout = {
            "observation": (observation.shape or (), dtype_of(observation)),
            "action": (action.shape or (), dtype_of(action)),
            **dict.fromkeys(("reward", "raw_return", "deadline"), ((), np.dtype(float))),
            **dict.fromkeys(("terminated", "truncated", "autoreset"), ((), np.dtype(bool))),
        }
        offsets, size = {}, 0
        for name, (shape, dtype) in layout.items():
            offsets[name] = size
            size += math.ceil(count * math.prod(shape) * dtype.itemsize / _ALIGNMENT) * _ALIGNMENT
        if file != -1:
            os.ftruncate(file, size)
        memory = mmap.mmap(file, size)
        return cls(
            **{
                name: np.ndarray((count, *shape), dtype, memory, offsets[name])
                for name, (shape, dtype) in layout.items()
            }
        )

    def rows(self, start: int, stop: int) -> "Buffers":
        return Buffers(**{each.name: getattr(self, each.name)[start:stop] for each in fields(self)})
