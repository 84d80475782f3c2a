"""Moves circular buffers to and from a checkpoint's chunks, one shard a rank at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...algos.data.circular_buffer import CircularBuffer
from ...contracts import Communicator, State
from .checkpoints import Checkpoints

_SHARD_BYTES = 2**24


def buffers_in(states: Mapping[int, State]) -> dict[tuple[int, str], CircularBuffer]:
    """The circular buffers, by their env's index and their name in its state."""
    return {
        (index, name): value
        for index, state in states.items()
        for name, value in state.items()
        if isinstance(value, CircularBuffer)
    }


def save_shards(
    buffers: Iterable[CircularBuffer], comm: Communicator, checkpoints: Checkpoints
) -> None:
    """Store the entries that no earlier checkpoint holds, and note the shards in `saved`."""
    present = comm.broadcast(checkpoints.chunk_names() if comm.rank == 0 else set())
    new = []
    for buffer in buffers:
        live = [shard for shard in buffer.saved if shard[1] > buffer.oldest]
        buffer.saved = live if all(name in present for *_, name in live) else []
        first = buffer.saved[-1][1] if buffer.saved else buffer.oldest
        new += [(buffer, start, stop) for start, stop in _shards(buffer, first)]
    contents = (_bytes_of(*shard).tobytes() for shard in new)
    for (buffer, start, stop), name in zip(
        new, _ask_rank_0(contents, checkpoints.store, comm), strict=True
    ):
        buffer.saved.append((start, stop, name))


def load_shards(
    buffers: Iterable[CircularBuffer], comm: Communicator, checkpoints: Checkpoints
) -> None:
    """Fill each buffer from its `saved` shards. A later shard overwrites what had expired."""
    shards = [(buffer, *shard) for buffer in buffers for shard in buffer.saved]
    contents = _ask_rank_0((name for *_, name in shards), checkpoints.fetch, comm)
    for (buffer, start, stop, _), content in zip(shards, contents, strict=True):
        _bytes_of(buffer, start, stop)[:] = np.frombuffer(content, np.uint8)


def _shards(buffer: CircularBuffer, start: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each shard. None wraps around the buffer's end."""
    size, most = len(buffer.rows), max(_SHARD_BYTES // buffer.rows[0].nbytes, 1)
    while start < buffer.written:
        stop = min(start + most, (start // size + 1) * size, buffer.written)
        yield start, stop
        start = stop


def _bytes_of(buffer: CircularBuffer, start: int, stop: int) -> Any:
    return buffer.rows[start % len(buffer.rows) :][: stop - start].reshape(-1).view(np.uint8)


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
