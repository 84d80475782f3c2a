"""Deals the stored steps of fewer envs out evenly among more.

Each rank draws an equal share of a minibatch from its own envs, so a new env that began empty would
have its first few steps learned from as often as all the others together.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ...contracts import Array, State, shard
from .circular_buffer import CircularBuffer
from .replay import Replay


def spread(
    states: Mapping[int, State],
    fill: Callable[[Sequence[CircularBuffer]], None],
    replay: Replay,
    size: int,
    num_envs: int,
) -> Iterator[tuple[int, State]]:
    """The replay and the priorities of each of `replay`'s envs. `size` is the whole buffer's."""
    capacity, depth = size // len(states), replay.depth
    buffers: dict[int, CircularBuffer] = {
        index: states[index]["replay"] for index in sorted(states)
    }
    usable = {
        index: range(max(buffer.written - capacity, 0) + depth, buffer.written)
        for index, buffer in buffers.items()
    }
    everything = range(sum(map(len, usable.values())))
    shares = {i: [*_stretches(usable, shard(everything, i, num_envs))] for i in replay.indices}
    # Each stretch comes with the rows before it, which its first step began from.
    excerpts = {
        (source, times): buffers[source].excerpt(times.start - depth, times.stop, replay.layout)
        for share in shares.values()
        for source, times in share
    }
    fill([buffer for buffer, _ in excerpts.values()])

    for index, share in shares.items():
        stretches = [excerpts.pop(each)[1] for each in share]
        rows = _joined(stretches, replay)[-replay.capacity :]
        state: State = {"replay": CircularBuffer(rows, len(rows))}
        if "priorities" in states[0]:
            known = [_priorities(states[at], capacity, times, depth) for at, times in share]
            values = np.concatenate([np.zeros(0, np.float32), *known])[-replay.capacity :]
            # The steps of an episode that was under way may have had none yet.
            values[values == 0] = values.max(initial=0) or 1
            state["priorities"] = values * rows["is_step"] * (np.arange(len(rows)) >= depth)
        yield index, state


def _stretches(usable: Mapping[int, range], wanted: range) -> Iterator[tuple[int, range]]:
    """The envs and times of some rows, which are counted through all envs."""
    passed = 0
    for source, times in usable.items():
        if part := times[max(wanted.start - passed, 0) : max(wanted.stop - passed, 0)]:
            yield source, part
        passed += len(times)


def _priorities(state: State, capacity: int, times: range, depth: int) -> Array:
    stored = np.pad(state["priorities"], (0, capacity - len(state["priorities"])))
    return stored.take(np.arange(times.start - depth, times.stop), mode="wrap")


def _joined(stretches: Sequence[Array], replay: Replay) -> Array:
    """One log, in which no episode reaches from one stretch into the next."""
    episodes = 0
    for rows in stretches:
        rows["is_step"][: replay.depth], rows["ended"][-1] = False, True
        rows["episode"] += episodes + 1 - rows["episode"][0]
        episodes = rows["episode"][-1]
    return np.concatenate([np.zeros(0, replay.layout), *stretches])
