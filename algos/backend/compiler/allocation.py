"""Gives temporaries few places, so that they stay in the cache."""

from collections import Counter, defaultdict

import torch
from torch import Tensor

from .expressions import View
from .fuser import Piece
from .kernels import Loop
from .recorder import Memory

_ALIGNMENT = 64


def allocate(pieces: list[Piece]) -> dict[Memory, Tensor]:
    """The bytes of each memory. A temporary takes over from one that is no longer needed."""
    last_use = {view.memory: piece for piece in pieces for view in piece.views}
    places = {each: each.data for each in last_use if each.is_external}
    free = defaultdict[int, list[Tensor]](list)
    for piece in pieces:
        used = dict.fromkeys(v.memory for v in piece.views if not v.memory.is_external)
        ending = [each for each in used if last_use[each] is piece]
        for result, operand in _alike_in_loop(piece):
            if result not in places and operand in ending and operand in places:
                places[result] = places[operand]
                ending.remove(operand)
        for memory in (each for each in used if each not in places):
            size = -(-len(memory.data) // _ALIGNMENT) * _ALIGNMENT
            places[memory] = (
                free[size].pop() if free[size] else torch.zeros(size, dtype=torch.uint8)
            )
        for memory in ending:
            free[len(places[memory])].append(places[memory])
    return places


def _alike_in_loop(piece: Piece) -> list[tuple[Memory, Memory]]:
    """Results that could overwrite an operand, since each element is read before it is written."""
    if not isinstance(loop := piece.kernel, Loop):
        return []
    gathered = {each.detail[0] for each in loop.instructions if each.operation == "gather"}
    reduced = {each.pointer for each in loop.stores if each.reduction}
    written, uses = {s.pointer for s in loop.stores}, Counter(v.memory for v in piece.views)
    plain = {
        pointer: view
        for pointer, view in enumerate(piece.views)
        if pointer not in gathered | reduced and uses[view.memory] == 1
    }
    return [
        (result.memory, operand.memory)
        for pointer, result in plain.items()
        for other, operand in plain.items()
        if pointer in written and other not in written and _layout(result) == _layout(operand)
    ]


def _layout(view: View) -> object:
    return len(view.memory.data), view.offset, view.strides, view.dtype
