"""Writes kernels with explicit vectors, so that none of LLVM's optimisers needs to run."""

import contextlib
import math

import torch

from .kernels import CACHE_LINE, Instruction, Loop, MatrixProduct, Store
from .writer import ARITHMETIC, Vector, Writer, constant

_FAR = 512  # Bytes.


def write_loop(w: Writer, loop: Loop, lanes: int) -> None:
    if _is_transposition(loop):
        _write_transposition(w, loop, min(lanes, 8))
        return
    sizes = [each.itemsize for each in loop.dtypes]
    *outer, inner = (
        [own[axis] * size for own, size in zip(loop.strides, sizes, strict=True)]
        for axis in range(len(loop.shape))
    )
    for pointer, _, reduction in (each for each in loop.stores if each.reduction):
        # The result of a reduction is new memory without gaps.
        count = math.prod(n for n, s in zip(loop.shape, loop.strides[pointer], strict=True) if s)
        with w.repeat(count, [w.pointers[pointer]], [sizes[pointer]]) as (place,):
            w.store(_neutral(reduction, loop.dtypes[pointer], 1), place, 0)

    # These are reduced along the vectors, so their partial results stay in registers.
    folded = [each for each in loop.stores if each.reduction and not inner[each.pointer]]
    if folded and len(loop.instructions) < 6 and loop.shape[-1] >= 8 * lanes:
        lanes *= 4  # Each addition waits for the one before, unless several sums take turns.
    with contextlib.ExitStack() as nest:
        row = w.pointers
        for size, moves in zip(loop.shape, outer, strict=False):
            row = nest.enter_context(w.repeat(size, row, moves))
        for width, span in w.spans(loop.shape[-1], lanes, row, inner):
            totals = [_neutral(each.reduction, loop.dtypes[each.pointer], width) for each in folded]
            with w.repeat(*span, totals) as at:
                values: list[Vector] = []
                for instruction in loop.instructions:
                    values.append(_instruction(w, loop, instruction, values, at, width))
                for pointer, number, reduction in (s for s in loop.stores if s not in folded):
                    _store(w, reduction, values[number], at[pointer], inner[pointer])
                for slot, (_, number, reduction) in enumerate(folded):
                    totals[slot] = _combine(w, reduction, totals[slot], values[number])
            for (pointer, _, reduction), total in zip(folded, totals, strict=True):
                _store(w, reduction, _fold(w, reduction, total), row[pointer], 0)


def _is_transposition(loop: Loop) -> bool:
    """Of a matrix of floats in whole blocks, from the first pointer to the second."""
    is_copy = len(loop.instructions) == 1 and loop.stores == (Store(1, 0, None),)
    return (
        is_copy
        and loop.dtypes == (torch.float32, torch.float32)
        and [size % CACHE_LINE for size in loop.shape] == [0, 0]
        and sorted(own.index(1) for own in loop.strides if 1 in own) == [0, 1]
    )


def _write_transposition(w: Writer, loop: Loop, side: int) -> None:
    """Square by square. Element by element, rows of a power of two evict each other's lines."""
    along, across = (own.index(1) for own in loop.strides)
    moves = [[4 * own[axis] for own in loop.strides] for axis in (across, along)]
    counts = [
        loop.shape[across] // CACHE_LINE,
        loop.shape[along] // CACHE_LINE,
        *[CACHE_LINE // side] * 2,
    ]
    with contextlib.ExitStack() as nest:
        at = w.pointers
        for count, size, own in zip(
            counts, (CACHE_LINE, CACHE_LINE, side, side), moves * 2, strict=True
        ):
            at = nest.enter_context(w.repeat(count, at, [size * each for each in own]))
        rows = [
            w.load(torch.float32, side, w.moved(at[0], n * moves[0][0]), 4) for n in range(side)
        ]
        for _ in range(side.bit_length() - 1):  # So many perfect shuffles transpose a square.
            pairs = zip(rows, rows[side // 2 :], strict=False)
            rows = [each for pair in pairs for each in w.interleaved(*pair)]
        for n, row in enumerate(rows):
            w.store(row, w.moved(at[1], n * moves[1][1]), 4)


def write_product(w: Writer, product: MatrixProduct, lanes: int, registers: int) -> None:
    """Tile by tile, through panels of columns. The left factor stays put across those."""
    down, across = ([4 * each[axis] for each in product.strides] for axis in (0, 1))
    to_next_column, to_next_row = [across[0], 0, *across[2:]], [*down[:2], 0, *down[3:]]
    accumulators = registers * 3 // 4
    widest = lanes * min(accumulators // min(product.rows, 6), 8)
    for columns, panels in w.spans(product.columns, widest, w.pointers, to_next_column):
        vectors = [(start, min(lanes, columns - start)) for start in range(0, columns, lanes)]
        highest = min(accumulators // len(vectors), 8)
        with w.repeat(*panels) as panel:
            for rows, tiles in w.spans(product.rows, highest, panel, to_next_row):
                cells = [(row, *vector) for row in range(rows) for vector in vectors]
                with w.repeat(*tiles) as tile:
                    _tile(w, product.depth, cells, tile, down, across)


def _tile(
    w: Writer, depth: int, cells: list[tuple[int, int, int]], at: list[str], *steps: list[int]
) -> None:
    """A cell is a row, a column and a width. Its sum stays in a register over the whole depth."""
    (down, across), single = steps, torch.float32

    def place(pointer: int, row: int, column: int) -> str:
        return w.moved(at[pointer], row * down[pointer] + column * across[pointer])

    if len(at) > 3:
        sums = [w.load(single, width, place(3, *cell), across[3]) for *cell, width in cells]
    else:
        sums = [constant(single, width, 0) for *_, width in cells]
    with w.repeat(depth, at[1:3], [across[1], down[2]], sums) as (left, right):
        if across[1] >= _FAR:  # Down a column, the processor foresees no step.
            w.prefetch(w.moved(left, 8 * across[1]))
            w.prefetch(w.moved(left, 4 * CACHE_LINE))
        for slot, (row, column, width) in enumerate(cells):
            factor = w.load(single, width, w.moved(left, row * down[1]), 0)
            other = w.load(single, width, w.moved(right, 4 * column), 4)
            sums[slot] = w.intrinsic("fmuladd", factor, other, sums[slot])
    for (row, column, _), total in zip(cells, sums, strict=True):
        w.store(total, place(0, row, column), across[0])


def _instruction(
    w: Writer, loop: Loop, instruction: Instruction, values: list[Vector], at: list[str], width: int
) -> Vector:
    operation, dtype, numbers, detail = instruction
    operands, result = [values[each] for each in numbers], Vector(dtype, width)
    match operation:
        case "constant":
            number = float.fromhex(detail) if dtype.is_floating_point else detail
            return constant(dtype, width, number)
        case "load":
            return w.load(dtype, width, at[detail], loop.strides[detail][-1] * dtype.itemsize)
        case "gather":
            (pointer, size, stride), index = detail, loop.instructions[numbers[0]]
            step, axis = loop.strides[pointer][-1] * dtype.itemsize, (size, stride * dtype.itemsize)
            if index.operation == "load" and not loop.strides[index.detail][-1]:  # One for all.
                return w.load(dtype, width, w.indexed(at[pointer], operands[0], 0, *axis), step)
            starts = enumerate(w.moved(at[pointer], lane * step) for lane in range(width))
            return w.load_lanes(dtype, [w.indexed(p, operands[0], n, *axis) for n, p in starts])
        case "select":
            return w.value(result, f"select {', '.join(map(str, operands))}")
        case "bitcast":
            return w.value(result, f"bitcast {operands[0]} to {result.type}")
        case "cast":
            return w.cast(operands[0], dtype)
    return (w.arithmetic if operation in ARITHMETIC else w.intrinsic)(operation, *operands)


def _neutral(reduction: str | None, dtype: torch.dtype, width: int) -> Vector:
    least = -math.inf if dtype.is_floating_point else -(2**63)
    return constant(dtype, width, 0 if reduction == "add" else least)


def _combine(w: Writer, reduction: str | None, one: Vector, other: Vector) -> Vector:
    if reduction == "add":
        return w.arithmetic("add", one, other)
    return w.intrinsic("maximum" if one.dtype.is_floating_point else "smax", one, other)


def _fold(w: Writer, reduction: str | None, value: Vector) -> Vector:
    """Halves are combined until one lane is left."""
    if (half := value.width // 2) == 0:
        return value
    low, high = (w.shuffle(value, range(start, start + half)) for start in (0, half))
    total = _fold(w, reduction, _combine(w, reduction, low, high))
    return _combine(w, reduction, total, w.shuffle(value, [2 * half])) if value.width % 2 else total


def _store(w: Writer, reduction: str | None, value: Vector, pointer: str, step: int) -> None:
    if reduction:
        value = _combine(w, reduction, w.load(value.dtype, value.width, pointer, step), value)
    w.store(value, pointer, step)
