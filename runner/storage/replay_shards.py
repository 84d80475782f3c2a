"""Moves the ranks' large buffers to and from a checkpoint's chunks, one piece a rank at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...algos.data.circular_buffer import CircularBuffer
from ...contracts import Communicator, State
from .checkpoints import Checkpoints

_PIECE_BYTES = 2**24


def rings_in(states: Mapping[int, State]) -> dict[tuple[int, str], CircularBuffer]:
    """By their env's index and their name in its state."""
    return {
        (index, name): value
        for index, state in states.items()
        for name, value in state.items()
        if isinstance(value, CircularBuffer)
    }


def save_rings(
    rings: Iterable[CircularBuffer], comm: Communicator, checkpoints: Checkpoints
) -> None:
    """Store the entries that no earlier checkpoint holds, and note the pieces in `saved`."""
    present = comm.broadcast(checkpoints.chunk_names() if comm.rank == 0 else set())
    new = []
    for ring in rings:
        live = [piece for piece in ring.saved if piece[1] > ring.oldest]
        ring.saved = live if all(name in present for *_, name in live) else []
        first = ring.saved[-1][1] if ring.saved else ring.oldest
        new += [(ring, start, stop) for start, stop in _pieces(ring, first)]
    contents = (_bytes_of(*piece).tobytes() for piece in new)
    for (ring, start, stop), name in zip(
        new, _ask_rank_0(contents, checkpoints.store, comm), strict=True
    ):
        ring.saved.append((start, stop, name))


def load_rings(
    rings: Iterable[CircularBuffer], comm: Communicator, checkpoints: Checkpoints
) -> None:
    """Fill each from its `saved` pieces. Later ones overwrite what had expired in earlier ones."""
    pieces = [(ring, *piece) for ring in rings for piece in ring.saved]
    contents = _ask_rank_0((name for *_, name in pieces), checkpoints.fetch, comm)
    for (ring, start, stop, _), content in zip(pieces, contents, strict=True):
        _bytes_of(ring, start, stop)[:] = np.frombuffer(content, np.uint8)


def _pieces(ring: CircularBuffer, start: int) -> Iterator[tuple[int, int]]:
    """None goes round the ring's end."""
    size, most = len(ring.rows), max(_PIECE_BYTES // ring.rows[0].nbytes, 1)
    while start < ring.written:
        stop = min(start + most, (start // size + 1) * size, ring.written)
        yield start, stop
        start = stop


def _bytes_of(ring: CircularBuffer, start: int, stop: int) -> Any:
    return ring.rows[start % len(ring.rows) :][: stop - start].reshape(-1).view(np.uint8)


def _ask_rank_0(
    questions: Iterator[Any], answer: Callable[[Any], Any], comm: Communicator
) -> Iterator[Any]:
    """This rank's answers. Every rank must exhaust it, even one that has no questions."""
    while True:
        question = next(questions, None)
        asked = comm.gather(question)
        goes_on = any(each is not None for each in asked)
        answers = [(goes_on, None if each is None else answer(each)) for each in asked]
        goes_on, own = comm.scatter(answers)
        if not goes_on:
            return
        if question is not None:
            yield own
