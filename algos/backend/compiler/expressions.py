"""What a loop computes for one element, and the elementary functions in those terms."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .recorder import Memory

Operand: TypeAlias = "Expression | float"


class View(NamedTuple):
    """Where a tensor's elements lie. The offset and the strides count elements."""

    memory: Memory
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype

    def over(self, shape: tuple[int, ...]) -> View:
        """Broadcast to `shape`, without its axes of length 1."""
        own = [stride * (size > 1) for size, stride in zip(self.shape, self.strides, strict=True)]
        strides = zip(shape, [0] * (len(shape) - len(own)) + own, strict=True)
        kept = tuple(stride for size, stride in strides if size > 1)
        return self._replace(shape=tuple(size for size in shape if size > 1), strides=kept)

    def overlaps(self, other: View) -> bool:
        """Whether the two may share a byte."""
        if self.memory is not other.memory:
            return False
        spans = self._span(), other._span()
        if self.dtype == other.dtype and self.strides[:1] == other.strides[:1] and self.strides:
            # Columns of one matrix, such as the gates of a GRU, are told apart within a row.
            rows = self._within_a_row(), other._within_a_row()
            if max(stop for _, stop in rows) <= self.strides[0] * self.dtype.itemsize:
                spans = rows
        return max(start for start, _ in spans) < min(stop for _, stop in spans)

    def without_repeats(self) -> View:
        pairs = zip(self.shape, self.strides, strict=True)
        return self._replace(
            shape=tuple(size if stride else min(size, 1) for size, stride in pairs)
        )

    def tensor_in(self, data: Tensor) -> Tensor:
        """The same elements of `data`, which stands in for the memory."""
        offset = data.storage_offset() // self.dtype.itemsize + self.offset
        empty = torch.empty(0, dtype=self.dtype)
        return empty.set_(data.untyped_storage(), offset, self.shape, self.strides)

    def _within_a_row(self) -> tuple[int, int]:
        offset = self.offset % max(self.strides[0], 1)
        return View(self.memory, offset, self.shape[1:], self.strides[1:], self.dtype)._span()

    def _span(self) -> tuple[int, int]:
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self.offset * self.dtype.itemsize, (self.offset + last + 1) * self.dtype.itemsize


def _operator(name: str, reflected: bool = False) -> Callable[[Expression, Operand], Expression]:
    return lambda one, other: apply(name, *((other, one) if reflected else (one, other)))


@dataclass(frozen=True, eq=False)
class Expression:
    operation: str
    dtype: torch.dtype
    operands: tuple[Expression, ...] = ()
    # A constant's value, a load's view, or a gather's view with the length and stride of its axis.
    detail: Any = None

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", reflected=True)
    __le__, __ge__ = _operator("le"), _operator("le", reflected=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    equals, differs = _operator("eq"), _operator("ne")

    def __neg__(self) -> Expression:
        return self * -1

    def bits_as(self, dtype: torch.dtype) -> Expression:
        return Expression("bitcast", dtype, (self,))


def cast(value: Operand, dtype: torch.dtype) -> Expression:
    if not isinstance(value, Expression):
        wide = torch.float64 if isinstance(value, float) else torch.int64
        return Expression("constant", dtype, (), torch.tensor(value, dtype=wide).to(dtype).item())
    if value.operation == "cast" and value.operands[0].dtype == torch.bool:
        value = value.operands[0]
    if value.dtype == dtype:
        return value
    return value.differs(0) if dtype == torch.bool else Expression("cast", dtype, (value,))


def apply(operation: str, *operands: Operand) -> Expression:
    """Numbers take the type of the expressions beside them."""
    first, *others = (each for each in operands if isinstance(each, Expression))
    if operation == "mul" and not others and 1 in operands:
        return first
    dtype = torch.bool if operation in ("lt", "le", "eq", "ne") else first.dtype
    return Expression(operation, dtype, tuple(cast(each, first.dtype) for each in operands))


def where(condition: Expression, chosen: Operand, other: Operand) -> Expression:
    typed = apply("select", chosen, other)
    return Expression("select", typed.dtype, (cast(condition, torch.bool), *typed.operands))


def maximum(x: Expression, bound: Operand) -> Expression:
    return _keeping_nan(bound, where(x < bound, bound, x))


def minimum(x: Expression, bound: Operand) -> Expression:
    return _keeping_nan(bound, where(x > bound, bound, x))


def _keeping_nan(bound: Operand, result: Expression) -> Expression:
    if isinstance(bound, Expression):
        return where(bound.differs(bound), bound, result)
    return result + bound if math.isnan(bound) else result


def clamp(x: Expression, min: Operand | None = None, max: Operand | None = None) -> Expression:
    x = x if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)


def absolute(x: Expression) -> Expression:
    return apply("fabs", x) if x.dtype.is_floating_point else where(x < 0, -x, x)


def sqrt(x: Expression) -> Expression:
    return apply("sqrt", x)


def exp(x: Expression) -> Expression:
    """2ⁿ eʳ, with |r| ≤ ln 2 / 2. Two halves of n reach both the subnormals and infinity."""
    vanishes = _single(x) < -104
    y = minimum(where(vanishes, 0, x), 89)
    n = apply("rint", y * math.log2(math.e))
    r = apply("fmuladd", n, 2.12194440e-4, apply("fmuladd", n, -0.693359375, y))
    whole = cast(n, torch.int32)
    half = apply("ashr", whole, 1)
    series = _polynomial(r, *(1 / math.factorial(power) for power in range(8)))
    return where(vanishes, 0, series * _power_of_two(half) * _power_of_two(whole - half))


def expm1(x: Expression) -> Expression:
    series = x * _polynomial(x, *(1 / math.factorial(power) for power in range(1, 8)))
    return where(absolute(x) < 0.35, series, exp(x) - 1)


def log(x: Expression) -> Expression:
    """n ln 2 + 2 artanh((m − 1) / (m + 1)), for x = 2ⁿ m with m between √½ and √2."""
    is_tiny = _single(x) < 1e-30
    bits = where(is_tiny, x * 2.0**64, x).bits_as(torch.int32)
    n = apply("ashr", bits - 0x3F3504F3, 23)  # The bits of √½.
    m = (bits - apply("shl", n, 23)).bits_as(x.dtype)
    s, power = (m - 1) / (m + 1), cast(where(is_tiny, n - 64, n), x.dtype)
    series = s * _polynomial(s * s, *(2 / odd for odd in (1, 3, 5, 7, 9)))
    result = where(x < math.inf, apply("fmuladd", power, math.log(2), series), x)
    return where(x > 0, result, where(x.equals(0), cast(-math.inf, x.dtype), math.nan))


def log1p(x: Expression) -> Expression:
    """The factor undoes the rounding of 1 + x."""
    u = 1 + x
    return where(u.equals(1) | u.equals(math.inf), x, log(u) * (x / (u - 1)))


def tanh(x: Expression) -> Expression:
    """A minimax fit, within 5e-7 everywhere, which reaches ±1 as the true one does in float32."""
    x = clamp(_single(x), -10, 10)
    above = _polynomial(x * x, 1, 0.134528669, 3.58165311e-3, 2.20671091e-5, 1.54898768e-8)
    below = _polynomial(x * x, 1, 0.467861967, 2.62023758e-2, 3.42800051e-4, 8.62381562e-7)
    return clamp(x * above / below, -1, 1)


def sigmoid(x: Expression) -> Expression:
    return 1 / (1 + exp(-x))


def log_sigmoid(x: Expression) -> Expression:
    return minimum(x, 0) - log1p(exp(-absolute(x)))


def _single(x: Expression) -> Expression:
    if x.dtype != torch.float32:
        raise NotImplementedError("the series are too short for float64")
    return x


def _polynomial(x: Expression, first: float, *rest: float) -> Expression:
    return apply("fmuladd", x, _polynomial(x, *rest), first) if rest else cast(first, x.dtype)


def _power_of_two(n: Expression) -> Expression:
    return apply("shl", n + 127, 23).bits_as(torch.float32)
