"""Loops over a number of rows that the data decides, as machine code.

They only compare, copy and add in order, so their results are the same on any processor.
"""

import ctypes
import functools
import itertools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...contracts import Array

# A body ends by going to %skip, or to %keep if its row counts. The result is the rows kept.
_LOOP = """
define i64 @NAME(i64 %count, i64 %limit, ptr %indices, ptr %rows, ptr %whole, ptr %background) {
entry:
  br label %test
test:
  %i = phi i64 [0, %entry], [%following, %skip], [%following, %keep]
  %kept = phi i64 [0, %entry], [%kept, %skip], [%more, %keep]
  %following = add i64 %i, 1
  %goes_on = icmp ult i64 %i, %count
  br i1 %goes_on, label %body, label %end
body:
  BODY
keep:
  %more = add i64 %kept, 1
  br label %test
skip:
  br label %test
end:
  ret i64 %kept
}
"""
_ROW = """
  %at = getelementptr i64, ptr %indices, i64 %i
  %index = load i64, ptr %at
  %row = getelementptr [{width} x float], ptr %rows, i64 %i
  %place = getelementptr [{width} x float], ptr %whole, i64 %index
  %exists = icmp ult i64 %index, %limit
  br i1 %exists, label %inside, label %outside
"""
_TAKE = """
inside:
  %found = load <{width} x float>, ptr %place, align 4
  store <{width} x float> %found, ptr %row, align 4
  br label %keep
outside:
  store <{width} x float> zeroinitializer, ptr %row, align 4
  br label %skip
"""
_ADD = """
inside:
  %before = load <{width} x float>, ptr %place, align 4
  %added = load <{width} x float>, ptr %row, align 4
  %sum = fadd <{width} x float> %before, %added
  store <{width} x float> %sum, ptr %place, align 4
  br label %keep
outside:
  br label %skip
"""
# A block has 4 lines of `width` bytes, and a band is a row of blocks.
_FIND = """
  %band = udiv i64 %i, {columns}
  %column = urem i64 %i, {columns}
  %own_band = urem i64 %band, {rows}
  %new = getelementptr [4 x [{columns} x [{width} x i8]]], ptr %whole, i64 %band, i64 0, i64 %column
  %old = getelementptr [4 x [{columns} x [{width} x i8]]], ptr %background, i64 %own_band, i64 0,
    i64 %column
  COMPARE
  %upper = or <{width} x i8> %changes0, %changes1
  %lower = or <{width} x i8> %changes2, %changes3
  %changes = or <{width} x i8> %upper, %lower
  %bits = bitcast <{width} x i8> %changes to i{bits}
  %differs = icmp ne i{bits} %bits, 0
  br i1 %differs, label %found, label %skip
found:
  %has_room = icmp ult i64 %kept, %limit
  br i1 %has_room, label %write, label %end
write:
  %at = getelementptr i64, ptr %indices, i64 %kept
  store i64 %i, ptr %at
  SUBTRACT
  br label %keep
"""
_COMPARE = """
  %new_at# = getelementptr [{columns} x [{width} x i8]], ptr %new, i64 #
  %old_at# = getelementptr [{columns} x [{width} x i8]], ptr %old, i64 #
  %new# = load <{width} x i8>, ptr %new_at#, align 1
  %old# = load <{width} x i8>, ptr %old_at#, align 1
  %changes# = xor <{width} x i8> %new#, %old#
"""
_SUBTRACT = """
  %wide_new# = uitofp <{width} x i8> %new# to <{width} x float>
  %wide_old# = uitofp <{width} x i8> %old# to <{width} x float>
  %difference# = fsub <{width} x float> %wide_new#, %wide_old#
  %line# = getelementptr [4 x [{width} x float]], ptr %rows, i64 %kept, i64 #
  store <{width} x float> %difference#, ptr %line#, align 4
"""
_numbers = itertools.count()
_Loop = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 4)


def differing_blocks(images: Array, background: Array, limit: int) -> tuple[Array, Array] | None:
    """The 4×4 blocks of byte images that differ from the background, or None from `limit` on.

    Each has its number, counted on through the images, and a row of its differences.
    """
    images, background = np.ascontiguousarray(images), np.ascontiguousarray(background)
    assert images.shape[1:] == background.shape and images.dtype == background.dtype == np.uint8
    rows, columns, width = len(background) // 4, background.shape[1] // 4, background[0, :4].size
    numbers, differences = np.empty(limit, np.int64), np.empty((limit, 4 * width), np.float32)
    places = (each.ctypes.data for each in (numbers, differences, images, background))
    found = _finder(rows, columns, width)(len(images) * rows * columns, limit, *places)
    return (numbers[:found], differences[:found]) if found < limit else None


def add_rows_(whole: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    """In place. Both count as flat, in pieces of one length. A negative index adds nothing."""
    summed: Tensor = _Add.apply(whole, indices, rows)  # type: ignore[no-untyped-call]
    return summed


def take_rows(whole: Tensor, indices: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The opposite, which fills a tensor of that shape. A negative index gives zeros."""
    taken: Tensor = _Take.apply(whole, indices, shape)  # type: ignore[no-untyped-call]
    return taken


class _Add(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, whole: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
        ctx.indices, ctx.shape = indices, rows.shape
        ctx.mark_dirty(whole)
        _run(_ADD, whole, indices, rows.contiguous())
        return whole

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        gradient = gradient.contiguous()
        return gradient, None, take_rows(gradient, ctx.indices, ctx.shape)


class _Take(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, whole: Tensor, indices: Tensor, shape: tuple[int, ...]) -> Tensor:
        ctx.indices, ctx.shape = indices, whole.shape
        _run(_TAKE, whole.contiguous(), indices, rows := whole.new_empty(shape))
        return rows

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return add_rows_(gradient.new_zeros(ctx.shape), ctx.indices, gradient), None, None


def _run(action: str, whole: Tensor, indices: Tensor, rows: Tensor) -> None:
    tensors, count = (indices, rows, whole), indices.numel()
    assert [each.dtype for each in tensors] == [torch.int64, torch.float32, torch.float32]
    assert all(each.is_cpu and each.is_contiguous() for each in tensors)
    if count and (width := rows.numel() // count):
        places = map(Tensor.data_ptr, tensors)
        _over_rows(action, width)(count, whole.numel() // width, *places, 0)


@functools.cache
def _finder(rows: int, columns: int, width: int) -> Any:
    body = _FIND
    for name, text in (("COMPARE", _COMPARE), ("SUBTRACT", _SUBTRACT)):
        body = body.replace(name, "".join(text.replace("#", line) for line in "0123"))
    return _built(body.format(rows=rows, columns=columns, width=width, bits=8 * width))


@functools.cache
def _over_rows(action: str, width: int) -> Any:
    return _built((_ROW + action).format(width=width))


def _built(body: str) -> Any:
    from .compiler.machine import host  # LLVM is loaded only by runs that need it.

    name = f"sparse{next(_numbers)}"
    return _Loop(host().address_of(name, _LOOP.replace("NAME", name).replace("BODY", body)))
