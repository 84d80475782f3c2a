"""The three kinds of work that a recording is turned into, and the words that rules use for it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .expressions import Expression, Operand, View, cast
from .kernels import CACHE_LINE
from .recorder import Call, Recording
from .threads import uses_all_threads

_LARGEST_PRODUCT = 2**25  # Multiplications. Beyond this, a library's blocking for the cache wins.
_LARGEST_BESIDE_THREADS = 2**22
_LONGEST_SUM = 2048
_BEYOND_FIRST_CACHE, _MANY_ROWS = 2**14, 128


@dataclass(eq=False)
class Statement:
    """As it stands, a call of torch."""

    call: Call
    writes: list[View]
    reads: list[View]
    # Those among the reads that a loop takes at other indices than its own.
    gathered: list[View] = field(default_factory=list, kw_only=True)


@dataclass(eq=False)
class Product(Statement):
    """Writes reads[0] @ reads[1], plus any reads[2]. The rows of reads[1] are contiguous."""


@dataclass(eq=False)
class Assignment(Statement):
    """Writes `value` at each index of `shape`, or else its `reduction` over some axes."""

    value: Expression
    shape: tuple[int, ...]
    reduction: str | None


class Builder:
    """Collects the statements of one call. Its tensors only stand for places in memory."""

    def __init__(self, recording: Recording, call: Call) -> None:
        self._recording, self.call = recording, call
        self.statements: list[Statement] = []

    def view(self, tensor: Tensor) -> View:
        memory, offset = self._recording.memory_of(tensor), int(tensor.storage_offset())
        return View(memory, offset, tuple(tensor.shape), tensor.stride(), tensor.dtype)

    def temporary(self, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        tensor = torch.empty(shape, dtype=dtype)
        self._recording.memory_of(tensor, is_external=False)
        return tensor

    def load(self, tensor: Tensor) -> Expression:
        return Expression("load", tensor.dtype, (), self.view(tensor))

    def operand(self, value: Any, dtype: torch.dtype) -> Any:
        """A float is read from memory, so that a step with another one needs no new code."""
        if isinstance(value, float) and dtype.is_floating_point:
            value = torch.tensor(value, dtype=torch.float64).to(dtype)
        return cast(self.load(value), dtype) if isinstance(value, Tensor) else value

    def copy(self, tensor: Tensor) -> Tensor:
        """A contiguous one."""
        return self.assign(self.temporary(tensor.shape, tensor.dtype), self.load(tensor))

    def gather(self, out: Tensor, source: Tensor, axis: int, index: Tensor) -> None:
        """`index` broadcasts to `out`, and so does `source` on all axes but `axis`."""
        detail = (self.view(source.narrow(axis, 0, 1)), source.shape[axis], source.stride(axis))
        positions = cast(self.load(index), torch.int64)
        self.assign(out, Expression("gather", source.dtype, (positions,), detail))
        self.statements[-1].reads.append(whole := self.view(source))
        self.statements[-1].gathered.append(whole)

    def assign(
        self, out: Tensor, value: Operand, reduction: str | None = None, like: Tensor | None = None
    ) -> Tensor:
        value, shape = cast(value, out.dtype), tuple((out if like is None else like).shape)
        written, reads = self.view(out).over(shape), [v.over(shape) for v in _loads(value, set())]
        if any(each != written and each.overlaps(written) for each in reads):
            raise NotImplementedError("the result would depend on the order of the elements")
        reduction = reduction if math.prod(shape) > out.numel() else None
        self.statements.append(Assignment(self.call, [written], reads, value, shape, reduction))
        return out

    def reduce(
        self, how: str, value: Expression, like: Tensor, axes: Any, out: Tensor | None = None
    ) -> Expression:
        """The "add" or "max" of a value that is shaped `like`, in a shape that broadcasts back."""
        listed: Iterable[int] = [axes] if isinstance(axes, int) else axes or range(like.ndim)
        reduced = {axis % max(like.ndim, 1) for axis in listed}
        kept = [1 if axis in reduced else size for axis, size in enumerate(like.shape)]
        out = self.temporary(kept, value.dtype) if out is None else out.view(kept)
        if out.dtype not in (torch.float32, torch.float64, torch.int64):
            raise NotImplementedError(out.dtype)
        return self.load(self.assign(out, value, how, like))

    def multiply(self, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None) -> None:
        (rows, depth), columns = left.shape, right.shape[1]
        largest = _LARGEST_PRODUCT if uses_all_threads() else _LARGEST_BESIDE_THREADS
        if out.dtype != torch.float32 or rows * depth * columns > largest or self.call.mutated:
            raise NotImplementedError("torch does this better")
        is_transposed = right.stride(1) != 1 and columns > 1
        if depth == 1 or columns == 1 or (rows < 4 and is_transposed):
            terms = self.load(left[:, :, None]) * self.load(right)
            like = left[:, :, None].expand(rows, depth, columns)
            total = self.reduce("add", terms, like, 1, out if bias is None else None)
            if bias is not None:
                self.assign(out[:, None], total + self.load(bias.expand_as(out)[:, None]))
        elif is_transposed and rows * (depth + columns) < depth * columns // 2:
            # Turning the few rows and their result round costs less than turning the weights.
            turned = self.temporary((columns, rows), out.dtype)
            self._product(turned, right.T, left.T, None if bias is None else bias.expand_as(out).T)
            self.assign(out, self.load(turned.T))
        elif depth <= _LONGEST_SUM and left.stride(0) == 1 and 2 * columns <= min(rows, CACHE_LINE):
            # So few columns fill no vector, and the rows do.
            self._product(out.T, right.T, left.T, None if bias is None else bias.expand_as(out).T)
        elif depth <= _LONGEST_SUM:
            self._product(out, left, right, bias)
        else:
            raise NotImplementedError("torch does this better")

    def _product(self, out: Tensor, left: Tensor, right: Tensor, bias: Tensor | None) -> None:
        # Flat parameters start anywhere, and a vector across two cache lines is read twice.
        straddles = right.storage_offset() % CACHE_LINE and right.numel() >= _BEYOND_FIRST_CACHE
        if right.stride(1) != 1 or (straddles and len(left) >= _MANY_ROWS):
            right = self.copy(right)
        factors = [left, right] if bias is None else [left, right, bias.expand_as(out)]
        self.statements.append(Product(self.call, [self.view(out)], [*map(self.view, factors)]))


def _loads(expression: Expression, seen: set[Expression]) -> list[View]:
    if expression in seen:
        return []
    seen.add(expression)
    own = [expression.detail] if expression.operation == "load" else []
    return own + [view for each in expression.operands for view in _loads(each, seen)]
