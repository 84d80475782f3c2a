"""Groups statements into kernels."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from .expressions import Expression, View
from .kernels import Instruction, Kernel, Loop, MatrixProduct, Store
from .recorder import Memory
from .statements import Assignment, Product, Statement

_WORTH_THREADS = 2**16


@dataclass
class Piece:
    """A kernel with the views that its pointers stand for, or with None a call of torch."""

    kernel: Kernel | None
    views: list[View]
    # Those whose results reach memory.
    statements: list[Statement]


def fuse(statements: list[Statement], lanes: int) -> list[Piece]:
    groups = _group(_needed(statements))
    last_read = {v.memory: at for at, group in enumerate(groups) for s in group for v in s.reads}
    pieces = []
    for at, group in enumerate(groups):
        first, views = group[0], group[0].writes + group[0].reads
        if isinstance(first, Assignment):
            written = {s.writes[0].memory for s in group}
            kept = {each for each in written if each.is_external or last_read.get(each, -1) > at}
            pieces += [_loop(group, kept, lanes)] if kept else []
        elif isinstance(first, Product):
            sizes, strides = (*views[1].shape, views[0].shape[1]), [v.strides for v in views]
            pieces.append(
                Piece(MatrixProduct(sizes[0], sizes[1], sizes[2], (*strides,)), views, group)
            )
        else:
            pieces.append(Piece(None, views, group))
    return pieces


def _needed(statements: list[Statement]) -> list[Statement]:
    """A call of torch always stays, since it may draw random numbers or raise."""
    needed, read = [], set[Memory]()
    for each in reversed(statements):
        if type(each) is Statement or any(
            view.memory.is_external or view.memory in read for view in each.writes
        ):
            needed.append(each)
            read.update(view.memory for view in each.reads)
    return needed[::-1]


def _group(statements: list[Statement]) -> list[list[Any]]:
    """A statement joins the earliest loop of its shape that shares data with it, if it can.

    It must follow all that it conflicts with, but may join a loop that touches just the same
    element at each index. Only loops over single numbers take in strangers, so twin networks
    get twin kernels.
    """
    groups: list[list[Any]] = []
    reads, writes = (defaultdict[Memory, list[tuple[View, bool, int]]](list) for _ in range(2))
    loops_using = defaultdict[object, list[int]](list)
    for statement in statements:
        accesses, earliest = _accesses(statement), 0
        for view, is_in_step, is_write in accesses:
            for other, was_in_step, at in writes[view.memory] + reads[view.memory] * is_write:
                if at >= earliest and view.overlaps(other):
                    earliest = at + (not (is_in_step and was_in_step and view == other))
        keys: list[object] = []
        if isinstance(statement, Assignment) and not _hinders_threads(statement):
            shared = [view for view, is_in_step, _ in accesses if is_in_step and any(view.strides)]
            keys = [*shared] if statement.writes[0].shape else ["single numbers"]
        fitting = (at for key in keys for at in loops_using[key] if at >= earliest)
        if (chosen := min(fitting, default=len(groups))) == len(groups):
            groups.append([])
        groups[chosen].append(statement)
        for key in keys:
            loops_using[key].append(chosen)
        for view, is_in_step, is_write in accesses:
            (writes if is_write else reads)[view.memory].append((view, is_in_step, chosen))
    return groups


def _hinders_threads(s: Assignment) -> bool:
    """A sum over rows would have its loop cut by columns, while each thread holds its own rows."""
    sums_rows = s.reduction and s.writes[0].strides[:1] == (0,)
    return bool(sums_rows) and math.prod(s.shape) >= _WORTH_THREADS


def _accesses(s: Statement) -> list[tuple[View, bool, bool]]:
    """Each view, whether a loop goes through it in step with its index, and whether it writes."""
    if not isinstance(s, Assignment):
        return [(view, False, view in s.writes) for view in s.writes + s.reads]
    return [
        (s.writes[0], not s.reduction, True),
        *((v, v not in s.gathered, False) for v in s.reads),
    ]


def _loop(group: list[Assignment], kept: set[Memory], lanes: int) -> Piece:
    numbers: dict[Instruction, int] = {}
    pointers: dict[View, int] = {}
    held: dict[View, int] = {}  # What the loop has assigned so far needs no load.
    last: dict[View, Assignment] = {}

    def number(x: Expression, shape: tuple[int, ...], known: dict[Expression, int]) -> int:
        if x not in known:
            operands, detail = tuple(number(each, shape, known) for each in x.operands), x.detail
            if x.operation == "constant":
                detail = float(detail).hex() if x.dtype.is_floating_point else int(detail)
            elif x.operation == "load":
                if (view := detail.over(shape)) in held:
                    return held[view]
                detail = pointers.setdefault(view, len(pointers))
            elif x.operation == "gather":
                detail = (pointers.setdefault(detail[0].over(shape), len(pointers)), *detail[1:])
            instruction = Instruction(x.operation, x.dtype, operands, detail)
            known[x] = numbers.setdefault(instruction, len(numbers))
        return known[x]

    for statement in group:
        held[statement.writes[0]] = number(statement.value, statement.shape, {})
        if statement.writes[0].memory in kept:
            last[statement.writes[0]] = statement
    stores = tuple(
        Store(pointers.setdefault(view, len(pointers)), held[view], statement.reduction)
        for view, statement in last.items()
    )
    sizes, *strides = zip(*_axes(list(pointers), len(numbers), lanes), strict=True)
    loop = Loop(sizes, tuple(strides), tuple(v.dtype for v in pointers), tuple(numbers), stores)
    return Piece(loop, list(pointers), list(last.values()))


def _axes(views: list[View], instructions: int, lanes: int) -> list[tuple[int, ...]]:
    """Each axis's length and strides, merged where they can be, with the best for vectors last."""
    axes: list[tuple[int, ...]] = []
    separate = zip(views[0].shape, *(each.strides for each in views), strict=True)
    for size, *strides in sorted(separate, key=lambda axis: -sum(axis[1:])):
        if axes and list(axes[-1][1:]) == [size * each for each in strides]:
            size *= axes.pop()[0]
        axes.append((size, *strides))

    def cost_of_an_element(axis: tuple[int, ...]) -> float:
        scattered = sum(stride > 1 for stride in axis[1:])
        return (instructions + 4) * math.ceil(axis[0] / lanes) / axis[0] + 2 * scattered

    if not axes:
        return [(1, *[0] * len(views))]
    axes.append(axes.pop(axes.index(min(reversed(axes), key=cost_of_an_element))))
    return axes
