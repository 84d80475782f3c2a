"""The replay buffer: a circular buffer for each env, in which every observation stands once.

A row is an observation with the action and the reward that led to it, so it never changes once
it is written. An episode begins with rows that hold only its first observation, and each later
row is a step from the row before it.
"""

import contextlib
import math
import mmap
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...contracts import Array, RunError, Space, State
from .circular_buffer import CircularBuffer
from .config import ReplayConfig
from .frames import FrameStack, frame_stack, stored_layout
from .rollout import Rollout

_CHECKED_ROWS = 1000
_MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0  # Python names it from 3.13 on.
_LARGE = 2**30


class Indices(NamedTuple):
    """Rows, by their env's number on this rank and their time in its buffer."""

    slots: Array
    times: Array

    def only(self, chosen: "Array | slice") -> "Indices":
        return Indices(self.slots[chosen], self.times[chosen])


class Replay:
    def __init__(
        self,
        config: ReplayConfig,
        space: Space,
        action: np.dtype[Any],
        indices: range,
        capacity: int,
        whole_episodes: bool = False,
    ) -> None:
        """`capacity` is an env's. With `whole_episodes`, a step waits for its episode's end."""
        self.indices, self.capacity = indices, capacity
        self._slots = np.arange(len(indices))
        self._whole_episodes = whole_episodes
        self._fields = [("observation", stored_layout(space, config)), ("action", action)]
        self._stack = frame_stack(space, config)
        # An observation is the frames of this many rows, the last of which is its own.
        self.depth = self._stack.frames if self._stack else 1
        self.clear({})

    def clear(self, info_shapes: Mapping[str, tuple[int, ...]]) -> None:
        self.info_shapes = dict(info_shapes)
        info = [(key, np.float32, shape) for key, shape in info_shapes.items()]
        numbers = [("reward", np.float32), ("episode", np.int32), ("info", info)]
        flags = [(name, bool) for name in ("is_step", "terminated", "ended")]
        shape = (len(self.indices), self.capacity)
        self.layout = np.dtype([*self._fields, *numbers, *flags])
        self._rows = _untouched_zeros(shape, self.layout)
        self._buffers = [CircularBuffer(rows) for rows in self._rows]
        self._written = np.zeros(len(self.indices), int)
        # The times of each episode's first and last step, at its number modulo the capacity.
        self._first, self._last = np.zeros(shape, int), np.zeros(shape, int)

    def add(self, rollout: Rollout) -> Indices:
        """Returns the steps that have become usable."""
        if rollout.infos and not self.info_shapes:
            self.clear({key: values.shape[2:] for key, values in rollout.infos.items()})
        if self._stack:
            self._check_stacks(self._stack, rollout)
        slots, ts = np.nonzero(rollout.valid.T)
        usable_before = self._usable_until()
        if len(slots):
            self._write(rollout, slots, ts)
        return self._steps_between(usable_before, self._usable_until())

    def has_steps(self) -> bool:
        found = self._usable_until() > self._usable_from()
        if not found.any() and (self._written > self.capacity).all():
            raise RunError(
                f"algo.replay.size: hindsight needs whole episodes, and none has ended in the "
                f"{self.capacity} steps that are kept of an env. Raise it, or limit the episodes."
            )
        return bool(found.any())

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        """Usable steps, uniformly."""
        start = self._usable_from()
        sizes = np.maximum(self._usable_until() - start, 0)
        bounds = sizes.cumsum()
        drawn, missing = Indices(np.empty(count, int), np.empty(count, int)), np.arange(count)
        while len(missing):
            numbers = rng.integers(bounds[-1], size=len(missing))
            slots = bounds.searchsorted(numbers, side="right")
            at = Indices(slots, numbers + (start + sizes - bounds)[slots])
            drawn.slots[missing], drawn.times[missing] = at
            missing = missing[~self.field("is_step", at)]
        return drawn

    def rows(self, at: Indices) -> Array:
        """Copies, with the fields observation, action, reward, terminated and info."""
        rows: Array = self._rows.reshape(-1).take(self._positions(at))
        return rows

    def observations(self, at: Indices) -> Array:
        """What the steps led to. They began from the observations one time earlier."""
        if not self._stack:
            return self.rows(at)["observation"]
        earlier = (Indices(at.slots, at.times - back) for back in reversed(range(self.depth)))
        return self._stack.join([self.rows(each)["observation"] for each in earlier])

    def episode_bounds(self, at: Indices) -> tuple[Array, Array]:
        """The times of the first and the last stored step of each step's episode."""
        episodes = at.slots, self.field("episode", at) % self.capacity
        first = np.maximum(self._first[episodes], self._usable_from()[at.slots])
        return first, self._last[episodes]

    def usable_steps(self) -> Indices:
        return self._steps_between(*self.usable_spans())

    def usable_spans(self) -> tuple[Array, Array]:
        """For each env, the times from which and until which its steps can be learned from."""
        return self._usable_from(), self._usable_until()

    def env_states(self) -> dict[int, State]:
        for buffer, written in zip(self._buffers, self._written.tolist(), strict=True):
            buffer.written = written
        return {
            index: {"replay": buffer}
            for index, buffer in zip(self.indices, self._buffers, strict=True)
        }

    def load_env_states(self, states: Mapping[int, State]) -> None:
        for slot, index in enumerate(self.indices):
            buffer = states[index]["replay"]
            self._rows[slot, : len(buffer.rows)] = buffer.rows  # No copy if they are the same.
            self._written[slot] = buffer.written
        kept = self._steps_between(np.zeros_like(self._written), self._written)
        episodes = kept.slots, self.field("episode", kept) % self.capacity
        self._first[episodes] = self._last[episodes] = kept.times
        np.minimum.at(self._first, episodes, kept.times)
        np.maximum.at(self._last, episodes, kept.times)

    def _write(self, rollout: Rollout, slots: Array, ts: Array) -> None:
        """`slots` and `ts` are the rollout's steps, env by env."""
        ended = (rollout.terminated | rollout.truncated)[ts, slots]
        heads = np.flatnonzero(np.diff(slots, prepend=-1))
        starts = np.roll(ended, 1)
        starts[heads] = ~self._continues(
            slots[heads], rollout.observations[ts[heads], slots[heads]]
        )
        newest = Indices(self._slots, self._written - 1)
        episodes = self.field("episode", newest)[slots] + _sums_by_env(starts, slots)

        counts = 1 + self.depth * starts
        rows, steps = np.zeros(counts.sum(), self._rows.dtype), counts.cumsum() - 1
        rows["episode"] = episodes.repeat(counts)
        rows["is_step"][steps], rows["ended"][steps] = True, ended
        rows["action"][steps] = rollout.actions[ts, slots]
        rows["reward"][steps] = rollout.rewards[ts, slots]
        rows["terminated"][steps] = rollout.terminated[ts, slots]
        for key, values in rollout.infos.items():
            rows["info"][key][steps] = values[ts, slots]
        frames = self._frames(rollout.observations)
        rows["observation"][steps] = frames[-1][ts + 1, slots]
        for step in np.flatnonzero(ended):
            final = rollout.final_observations[ts[step], slots[step]]
            rows["observation"][steps[step]] = self._frames(final)[-1]
        for back, frame in enumerate(reversed(frames), 1):
            rows["observation"][steps[starts] - back] = frame[ts[starts], slots[starts]]

        owners = slots.repeat(counts)
        times = self._written[owners] + _sums_by_env(np.ones_like(owners), owners) - 1
        self._rows[owners, times % self.capacity] = rows
        self._written += np.bincount(owners, minlength=len(self._slots))
        self._first[slots[starts], episodes[starts] % self.capacity] = times[steps[starts]]
        self._last[slots, episodes % self.capacity] = times[steps]

    def _continues(self, slots: Array, observations: Array) -> Array:
        """An episode may also be cut off unannounced, by an evaluation or an inexact resume."""
        newest = Indices(slots, self._written[slots] - 1)
        same = (self.observations(newest) == observations).reshape(len(slots), -1).all(axis=1)
        continues: Array = same & self.field("is_step", newest) & ~self.field("ended", newest)
        return continues

    def _check_stacks(self, stack: FrameStack, rollout: Rollout) -> None:
        """On each env's first step of the rollout, and on all of them while the buffer is young."""
        steps = rollout.valid & ((rollout.valid.cumsum(0) == 1) | (self._written < _CHECKED_ROWS))
        for t, slot in np.argwhere(steps).tolist():
            after = rollout.final_observations.get((t, slot), rollout.observations[t + 1, slot])
            if not stack.follows(rollout.observations[t, slot], after):
                raise RunError(
                    "algo.replay.stacked_frames: the channels of this env's images are not its "
                    "last frames from the oldest to the newest. Set it to false, in a new run."
                )

    def _frames(self, observations: Array) -> list[Array]:
        return self._stack.split(observations) if self._stack else [observations]

    def _usable_from(self) -> Array:
        """Before this, the observation that a step began from has been overwritten."""
        start: Array = np.maximum(self._written - self.capacity, 0) + self.depth
        return start

    def _usable_until(self) -> Array:
        if not self._whole_episodes:
            return self._written.copy()
        newest = Indices(self._slots, self._written - 1)
        began = self.episode_bounds(newest)[0] - self.depth
        return np.where(self.field("ended", newest), self._written, began)

    def _steps_between(self, start: Array, stop: Array) -> Indices:
        start = np.maximum(start, self._usable_from())
        slots = self._slots.repeat(np.maximum(stop - start, 0))
        at = Indices(slots, start[slots] + _sums_by_env(np.ones_like(slots), slots) - 1)
        return at.only(self.field("is_step", at))

    def field(self, name: str, at: Indices) -> Array:
        values: Array = self._rows[name].reshape(-1)[self._positions(at)]
        return values

    def _positions(self, at: Indices) -> Array:
        positions: Array = at.slots * self.capacity + at.times % self.capacity
        return positions


def _untouched_zeros(shape: tuple[int, ...], layout: np.dtype[Any]) -> Array:
    """Only the rows that get written take memory, and the whole may exceed the machine's."""
    if (size := math.prod(shape) * layout.itemsize) < _LARGE:
        return np.zeros(shape, layout)
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # As NumPy does. They speed up random reads.
            memory.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, layout, memory)


def _sums_by_env(values: Array, slots: Array) -> Array:
    """Running sums that start afresh with each env. `slots` is sorted."""
    sums = values.cumsum()
    within: Array = sums - (sums - values)[slots.searchsorted(slots)]
    return within
