"""A recording as kernels and calls of torch at fixed addresses, and its check."""

import ctypes
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .allocation import allocate
from .expressions import View
from .fuser import Piece, fuse
from .machine import KernelType, host
from .recorder import Call, Memory, Recording, UntraceableError, map_tensors, tensors_in
from .rules import lower
from .statements import Builder
from .threads import openmp_addresses, parts_of

Entry = tuple[int, int]  # The address of a kernel, and of its argument.

_TOLERANCE = 1e-2  # Of a result's length. One element at a kink may fall either way.
# A result that all but cancels is rounding: of its longest input, or of numbers near 1.
_CANCELLATION, _ROUNDING = 1e-5, 2e-7
_raised: list[BaseException] = []  # An exception cannot pass through machine code.


class Table:
    """Entries that one native call runs in their order. It is an `entry` itself."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._rows = np.array([*entries, (0, 0)], np.uint64)
        self.entry = (host().run_address, self._rows.ctypes.data)
        self._run = partial(KernelType(self.entry[0]), ctypes.c_void_p(self.entry[1]))

    def __call__(self) -> None:
        if self._run():
            raise _raised.pop() if _raised else IndexError("an index is out of range.")


class Program(Table):
    def __init__(self, recording: Recording) -> None:
        pieces = fuse(lower(recording), host().lanes)
        parts = {each.kernel: parts_of(each.kernel) for each in pieces if each.kernel}
        addresses = host().addresses(kernel for own in parts.values() for kernel, _ in own)
        places = allocate(pieces)
        self._alive: list[object] = list(places.values())
        self.torch_calls = [each.statements[0].call.name for each in pieces if not each.kernel]
        entries = []
        for piece in pieces:
            if piece.kernel:
                own = [
                    (addresses[kernel], self._kept(_pointers(piece.views, moves, places)))
                    for kernel, moves in parts[piece.kernel]
                ]
                entries.append(self._side_by_side(own) if len(own) > 1 else own[0])
            else:
                self._alive.append(
                    callback := _callback(recording, piece.statements[0].call, places)
                )
                entries.append((ctypes.cast(callback, ctypes.c_void_p).value or 0, 0))
        super().__init__(entries)
        try:
            with torch.random.fork_rng([]):
                _check(recording, pieces, [Table([each]) for each in entries], places)
        finally:
            recording.rewind()

    def _side_by_side(self, entries: list[Entry]) -> Entry:
        table = [*openmp_addresses(), len(entries), *chain.from_iterable(entries)]
        return host().spread_address, self._kept(table)

    def _kept(self, words: list[int]) -> int:
        """Their address."""
        self._alive.append(array := np.array(words, np.uint64))
        return array.ctypes.data


def _pointers(views: list[View], moves: list[int], places: dict[Memory, Tensor]) -> list[int]:
    return [
        places[view.memory].data_ptr() + (view.offset + move) * view.dtype.itemsize
        for view, move in zip(views, moves, strict=True)
    ]


def _callback(recording: Recording, call: Call, places: dict[Memory, Tensor]) -> Any:
    def placed(tensor: Tensor) -> Tensor:
        view = Builder(recording, call).view(tensor)
        return view.tensor_in(places[view.memory])

    arguments, options = map_tensors(placed, (call.arguments, call.options))
    operator, with_grad = call.operator, call.with_grad
    outputs = [*map(placed, tensors_in(call.result))]
    if call.name in ("mm", "addmm") and not call.mutated:  # Large results are not worth copying.
        operator, options = getattr(torch, call.name), options | {"out": outputs[0]}

    def run(_: object) -> int:
        try:
            with torch.set_grad_enabled(with_grad):  # An LSTM keeps more for a backward pass.
                results = tensors_in(operator(*arguments, **options))
            for output, result in zip(outputs, results, strict=True):
                if output.data_ptr() != result.data_ptr():
                    output.copy_(result)
        except BaseException as error:
            _raised.append(error)
            return 1
        return 0

    return KernelType(run)


def _check(
    recording: Recording, pieces: list[Piece], runs: list[Table], places: dict[Memory, Tensor]
) -> None:
    """Hold what each piece writes against the eager step, and go on from the eager values.

    So rounding never adds up, where after a ReLU or in Adam's first step it could flip a sign.
    """

    def tensor(view: View, data: Tensor | None = None) -> Tensor:
        return view.without_repeats().tensor_in(places[view.memory] if data is None else data)

    for piece, run in zip(pieces, runs, strict=True):
        # A rule may fill its result with a number first, which the eager step never showed.
        computed = [each for each in piece.statements if each.reads or not piece.kernel]
        written = [(view, each.call) for each in computed for view in each.writes]
        inputs = [view for view in piece.views if view.dtype.is_floating_point]
        outputs = {view for view, _ in written if not view.memory.is_external}
        scale = max((_length(tensor(v)) for v in inputs if v not in outputs), default=0)
        before = [tensor(v).clone() if v.memory.is_external else None for v, _ in written]
        run()
        for (view, call), old in zip(written, before, strict=True):
            if view.memory not in call.versions:  # A rule's own temporary.
                continue
            found, expected = tensor(view), tensor(view, view.memory.at(call.versions[view.memory]))
            is_opaque = call.is_random or (not piece.kernel and view.dtype == torch.uint8)
            if not is_opaque and not _agree(found, expected, old, scale):
                raise UntraceableError(f"compiled, {call.name} gave another result at {call.place}")
            found.copy_(expected)
    for memory in recording.memories.values():
        if memory.is_external and memory.history and not memory.data.equal(memory.history[-1]):
            raise UntraceableError("compiled, it left other values behind")


def _length(values: Tensor) -> float:
    return float(values.double().nan_to_num(0, 0, 0).norm())


def _agree(found: Tensor, expected: Tensor, before: Tensor | None, scale: float) -> bool:
    """What is changed in place is judged by the size of its change."""
    if found.equal(expected):
        return True
    found, expected = found.double(), expected.double()
    is_same = (found == expected) | (found.isnan() & expected.isnan())
    error = torch.where(is_same, 0, found - expected).norm()
    change = (
        expected
        if before is None
        else torch.minimum(expected.abs(), (expected - before.double()).abs())
    )
    allowed = _TOLERANCE * _length(change) + _CANCELLATION * scale
    return bool(error <= allowed + _ROUNDING * found.numel() ** 0.5)
