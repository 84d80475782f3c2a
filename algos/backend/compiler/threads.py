"""Cuts a large kernel into parts for torch's own threads. No sum is cut, so results stay alike."""

import ctypes
import functools
import math
import os
from dataclasses import replace

import torch

from ....contracts import shard
from .kernels import CACHE_LINE, Kernel, Loop

# A kernel, and by how many elements each of its pointers is moved.
Part = tuple[Kernel, list[int]]

_MOST_THREADS = 8  # Each kernel wakes all of them, and larger products are torch's anyway.
# The multiplications that are worth waking a thread for, and worth handing to one that spins.
_LEAST_TO_WAKE, _LEAST_TO_HAND_OVER = 2**22, 2**17


@functools.cache
def openmp_addresses() -> list[int]:
    """Of what `spread` in `machine` calls. Empty if torch was built without OpenMP."""
    library = ctypes.CDLL(torch._C.__file__)
    names = ("GOMP_parallel", "omp_get_thread_num", "omp_get_num_threads")
    if not all(hasattr(library, name) for name in names):
        return []
    return [ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0 for name in names]


def uses_all_threads() -> bool:
    threads = torch.get_num_threads()
    return threads == 1 or (threads <= _MOST_THREADS and bool(openmp_addresses()))


def parts_of(kernel: Kernel) -> list[Part]:
    """One for each thread that it can keep busy."""
    sleep = os.environ.get("OMP_WAIT_POLICY", "").upper() == "PASSIVE"
    count = _work(kernel) // (_LEAST_TO_WAKE if sleep else _LEAST_TO_HAND_OVER)
    count = min(count, torch.get_num_threads()) if uses_all_threads() else 1
    if count < 2:
        return [(kernel, [0] * len(kernel.strides))]
    if isinstance(kernel, Loop):
        return _loop_parts(kernel, count)
    if kernel.rows < CACHE_LINE:
        moves = [0 if pointer == 1 else own[1] for pointer, own in enumerate(kernel.strides)]
        return [
            (replace(kernel, columns=len(columns)), [columns.start * each for each in moves])
            for columns in _cut(kernel.columns, count, CACHE_LINE)
        ]
    moves = [0 if pointer == 2 else own[0] for pointer, own in enumerate(kernel.strides)]
    return [
        (replace(kernel, rows=len(rows)), [rows.start * each for each in moves])
        for rows in _cut(kernel.rows, count, unit=1)
    ]


def _work(kernel: Kernel) -> int:
    if isinstance(kernel, Loop):
        return math.prod(kernel.shape) * (len(kernel.instructions) + 12) // 2
    return kernel.rows * (kernel.depth + 6) * kernel.columns  # To write a result takes time too.


def _loop_parts(loop: Loop, count: int) -> list[Part]:
    for axis, size in enumerate(loop.shape):
        if _can_cut(loop, axis):
            before, after = loop.shape[:axis], loop.shape[axis + 1 :]
            return [
                (
                    replace(loop, shape=(*before, len(span), *after)),
                    [span.start * own[axis] for own in loop.strides],
                )
                for span in _cut(size, count, CACHE_LINE)
            ]
    return [(loop, [0] * len(loop.strides))]


def _can_cut(loop: Loop, axis: int) -> bool:
    """Each part must have elements of its own, which for a reduction are without gaps."""
    if any(each.operation == "gather" for each in loop.instructions):  # It may fail.
        return False
    stores = [(loop.strides[each.pointer], each.reduction) for each in loop.stores]
    return all(own[axis] and not (reduces and own[axis] < max(own)) for own, reduces in stores)


def _cut(size: int, count: int, unit: int) -> list[range]:
    units = (shard(range(math.ceil(size / unit)), part, count) for part in range(count))
    return [range(each.start * unit, min(each.stop * unit, size)) for each in units if each]
