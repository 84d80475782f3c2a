"""What is built as machine code. A kernel holds no address, so equal work shares its code."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

Strides = tuple[int, ...]

CACHE_LINE = 16  # In floats.


class Instruction(NamedTuple):
    operation: str
    dtype: torch.dtype
    operands: tuple[int, ...]  # Earlier instructions, by their numbers.
    # A load's pointer, that with a gather's length and stride, or a constant. A float is in
    # hexadecimal, in which NaN equals itself and 0 does not equal −0.
    detail: Any


class Store(NamedTuple):
    pointer: int
    value: int
    reduction: str | None


@dataclass(frozen=True)
class Loop:
    """Its last axis runs in vectors. Each pointer has its `strides` and its `dtypes` entry."""

    shape: tuple[int, ...]
    strides: tuple[Strides, ...]
    dtypes: tuple[torch.dtype, ...]
    instructions: tuple[Instruction, ...]
    stores: tuple[Store, ...]


@dataclass(frozen=True)
class MatrixProduct:
    """Its pointers are the result, the two factors and any bias."""

    rows: int
    depth: int
    columns: int
    strides: tuple[Strides, ...]


Kernel = Loop | MatrixProduct
