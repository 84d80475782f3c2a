"""Writes the LLVM IR of one function, in vectors. Pointers move by bytes."""

import contextlib
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

# For floats, signed integers, bytes and booleans.
ARITHMETIC = {
    "add": ("fadd", "add", "add", "or"),
    "sub": ("fsub", "sub", "sub", "xor"),
    "mul": ("fmul", "mul", "mul", "and"),
    "div": ("fdiv",),
    "lt": ("fcmp olt", "icmp slt", "icmp ult", "icmp ult"),
    "le": ("fcmp ole", "icmp sle", "icmp ule", "icmp ule"),
    "eq": ("fcmp oeq", "icmp eq", "icmp eq", "icmp eq"),
    "ne": ("fcmp une", "icmp ne", "icmp ne", "icmp ne"),
    **{name: (name,) * 4 for name in ("and", "or", "xor", "shl", "ashr")},
}
_SCALARS = {torch.float32: "float", torch.float64: "double", torch.bool: "i1"}


class Vector(NamedTuple):
    dtype: torch.dtype
    width: int
    name: str = "poison"

    @property
    def scalar(self) -> str:
        return _SCALARS.get(self.dtype, f"i{8 * self.dtype.itemsize}")

    @property
    def type(self) -> str:
        return f"<{self.width} x {self.scalar}>"

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def constant(dtype: torch.dtype, width: int, value: float) -> Vector:
    text = f"0x{struct.pack('>d', value).hex()}" if dtype.is_floating_point else int(value)
    return Vector(dtype, width, f"splat ({Vector(dtype, width).scalar} {text})")


class Writer:
    """The function is `i32 name(ptr pointers)`. It returns 1 if an index was out of range."""

    def __init__(self, name: str, pointers: int) -> None:
        self._lines = [f"define i32 @{name}(ptr %pointers) nounwind {{", "entry:"]
        self._lines += ["%status = alloca i32", "store i32 0, ptr %status"]
        self._block, self.declarations = "entry", set[str]()
        places = [self.moved("%pointers", 8 * number) for number in range(pointers)]
        self.pointers = [self._new(f"load ptr, ptr {each}") for each in places]

    def finish(self) -> str:
        status = self._new("load i32, ptr %status")
        return "\n".join([*self._lines, f"ret i32 {status}", "}"])

    @contextlib.contextmanager
    def repeat(
        self, count: int, at: list[str], moves: list[int], carried: list[Vector] | None = None
    ) -> Iterator[list[str]]:
        """A loop, which gives the moving pointers. Its body replaces the items of `carried`."""
        if count == 1:
            yield at
            return
        carried = [] if carried is None else carried
        before, head, starts = self._block, f"block{len(self._lines)}", [*carried]
        self._lines += [f"br label %{head}", f"{head}:"]
        self._block, first, index = head, len(self._lines), self._new("phi i64")
        carried[:] = [self.value(each, f"phi {each.type}") for each in starts]
        offsets = [self._new(f"mul i64 {index}, {each}") if each else 0 for each in moves]
        yield list(map(self.moved, at, offsets))
        following = self._new(f"add nuw nsw i64 {index}, 1")
        pairs = zip(starts, carried, strict=True)
        for line, pair in enumerate([("0", following), *((a.name, b.name) for a, b in pairs)]):
            self._lines[first + line] += f" [{pair[0]}, %{before}], [{pair[1]}, %{self._block}]"
        goes_on, self._block = self._new(f"icmp ne i64 {following}, {count}"), f"{head}.end"
        self._lines += [f"br i1 {goes_on}, label %{head}, label %{self._block}", f"{self._block}:"]

    def spans(
        self, size: int, block: int, at: list[str], moves: list[int]
    ) -> Iterator[tuple[int, tuple[int, list[str], list[int]]]]:
        """A length and the arguments of `repeat`: for the whole blocks, and then for the rest."""
        whole, rest = divmod(size, block)
        for start, count, length in ((0, whole, block), (whole * block, 1, rest)):
            if count and length:
                moved = [self.moved(p, start * move) for p, move in zip(at, moves, strict=True)]
                yield length, (count, moved, [length * move for move in moves])

    def load(self, dtype: torch.dtype, width: int, pointer: str, step: int) -> Vector:
        result = Vector(dtype, width)
        if dtype == torch.bool:
            stored = self.load(torch.uint8, width, pointer, step)
            return self.value(result, f"icmp ne {stored}, zeroinitializer")
        if width == 1 or step == dtype.itemsize:
            return self.value(result, f"load {result.type}, ptr {pointer}, align 1")
        if not step:
            return self.shuffle(self.load(dtype, 1, pointer, 0), [0] * width)
        return self.load_lanes(dtype, [self.moved(pointer, lane * step) for lane in range(width)])

    def prefetch(self, pointer: str) -> None:
        self.declarations.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        self._lines.append(f"call void @llvm.prefetch.p0(ptr {pointer}, i32 0, i32 3, i32 1)")

    def load_lanes(self, dtype: torch.dtype, places: list[str]) -> Vector:
        """One by one, since a processor's own gather is seldom quicker and often far slower."""
        result = Vector(dtype, len(places))
        for lane, place in enumerate(places):
            one = self._new(f"extractelement {self.load(dtype, 1, place, 0)}, i32 0")
            result = self.value(
                result, f"insertelement {result}, {result.scalar} {one}, i32 {lane}"
            )
        return result

    def store(self, value: Vector, pointer: str, step: int) -> None:
        value = self.cast(value, torch.uint8) if value.dtype == torch.bool else value
        if value.width == 1 or step == value.dtype.itemsize:
            self._lines.append(f"store {value}, ptr {pointer}, align 1")
            return
        for lane in range(value.width):
            self.store(self.shuffle(value, [lane]), self.moved(pointer, lane * step), 0)

    def indexed(self, pointer: str, indices: Vector, lane: int, size: int, jump: int) -> str:
        """An index out of range is noted, and 0 takes its place."""
        index = self._new(f"extractelement {indices}, i32 {lane}")
        fits, status = (
            self._new(f"icmp ult i64 {index}, {size}"),
            self._new("load i32, ptr %status"),
        )
        status = self._new(f"select i1 {fits}, i32 {status}, i32 1")
        self._lines.append(f"store i32 {status}, ptr %status")
        safe = self._new(f"select i1 {fits}, i64 {index}, i64 0")
        return self.moved(pointer, self._new(f"mul i64 {safe}, {jump}"))

    def arithmetic(self, operation: str, left: Vector, right: Vector) -> Vector:
        kinds = {torch.float32: 0, torch.float64: 0, torch.uint8: 2, torch.bool: 3}
        instruction = ARITHMETIC[operation][kinds.get(left.dtype, 1)]
        result = Vector(torch.bool, left.width) if "cmp" in instruction else left
        return self.value(result, f"{instruction} {left}, {right.name}")

    def intrinsic(self, name: str, *operands: Vector) -> Vector:
        first, kind = operands[0], "f" if operands[0].dtype.is_floating_point else "i"
        head = f"{first.type} @llvm.{name}.v{first.width}{kind}{8 * first.dtype.itemsize}"
        self.declarations.add(f"declare {head}({', '.join([first.type] * len(operands))})")
        return self.value(first, f"call {head}({', '.join(map(str, operands))})")

    def cast(self, value: Vector, dtype: torch.dtype) -> Vector:
        result, source = Vector(dtype, value.width), value.dtype
        if value.type == result.type:
            return value._replace(dtype=dtype)
        if source.is_floating_point and not dtype.is_floating_point:
            whole = Vector(torch.promote_types(dtype, torch.int32), value.width)
            whole = self.value(whole, f"fptosi {value} to {whole.type}")
            # Out of range the result is arbitrary, as in torch. Frozen, it is at least one number.
            return self.cast(self.value(whole, f"freeze {whole}"), dtype)
        if source.is_floating_point:
            how = "fpext" if dtype == torch.float64 else "fptrunc"
        elif dtype.is_floating_point:
            how = "sitofp" if source.is_signed else "uitofp"
        else:
            wider = "sext" if source.is_signed else "zext"
            how = "trunc" if dtype.itemsize < source.itemsize else wider
        return self.value(result, f"{how} {value} to {result.type}")

    def shuffle(self, value: Vector, lanes: Sequence[int], other: Vector | None = None) -> Vector:
        """The lanes of `other` are numbered after those of `value`."""
        mask = f"<{len(lanes)} x i32> <{', '.join(f'i32 {each}' for each in lanes)}>"
        result = Vector(value.dtype, len(lanes))
        other = other or Vector(value.dtype, value.width)
        return self.value(result, f"shufflevector {value}, {other}, {mask}")

    def interleaved(self, one: Vector, other: Vector) -> list[Vector]:
        """Their lanes in turns, as two vectors."""
        lanes = [lane + start for lane in range(one.width) for start in (0, one.width)]
        return [self.shuffle(one, half, other) for half in (lanes[: one.width], lanes[one.width :])]

    def moved(self, pointer: str, offset: int | str) -> str:
        return self._new(f"getelementptr i8, ptr {pointer}, i64 {offset}") if offset else pointer

    def value(self, like: Vector, text: str) -> Vector:
        return Vector(like.dtype, like.width, self._new(text))

    def _new(self, text: str) -> str:
        self._lines.append(f"%v{len(self._lines)} = {text}")
        return f"%v{len(self._lines) - 1}"
