"""Remembers how each unfinished episode came about, so that it can be played again."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..contracts import Array, EpisodeStart, State, Step

MAX_ACTIONS = 131_072  # A longer episode is not restored.
_SAMPLE_SIZE = 8


@dataclass(frozen=True)
class History:
    """How to get an env to where it is, and what it gave on the way. NaN and None match all."""

    # The state of its layers before the reset.
    carried: State
    start: EpisodeStart
    first_observation: "Array | None"
    actions: Array
    rewards: Array
    # A few numbers of the observation after each step.
    samples: Array
    # The snapshot at its end.
    present: State | None = None

    def began_with(self, observation: Array) -> bool:
        return self.first_observation is None or np.array_equal(observation, self.first_observation)

    def went_on_with(self, step: int, latest: Step, slot: int) -> bool:
        reward, sample = self.rewards[step], self.samples[step]
        seen = _samples_of(latest.observation)[slot].astype(np.float32)
        return bool(np.isnan(reward) or (reward == latest.reward[slot] and all(sample == seen)))


def _samples_of(observations: Array) -> Array:
    """A view of a few numbers of each observation, spread over its first part."""
    while observations.dtype.names:
        observations = observations[observations.dtype.names[0]]
    flat = observations.reshape(len(observations), -1)
    return flat[:, :: -(-flat.shape[1] // _SAMPLE_SIZE) or 1]


class _Opening(NamedTuple):
    clock: int
    carried: State
    start: EpisodeStart
    observation: "Array | None"


class ActionLog:
    """Circular buffers of every env's steps. `record` copies from the arrays given here."""

    def __init__(self, actions: Array, rewards: Array, observations: Array) -> None:
        self.clock = 0
        self._observations = observations
        self._sources = actions, rewards, _samples_of(observations)
        kinds = zip(self._sources, (actions.dtype, np.float64, np.float32), strict=True)
        self._columns = [np.zeros((256, *source.shape), dtype) for source, dtype in kinds]
        self._full_at = self._size = 256
        self._openings: dict[int, _Opening] = {}

    def open(self, slot: int, carried: State, start: EpisodeStart) -> None:
        observation = self._observations[slot, ...].copy()
        self._openings[slot] = _Opening(self.clock, carried, start, observation)

    def set_goal(self, slot: int, goal: Array) -> None:
        opening = self._openings[slot]
        self.open(slot, opening.carried, dataclasses.replace(opening.start, goal=goal))

    def record(self) -> None:
        if self.clock >= self._full_at:
            self._make_room()
        row, (actions, rewards, samples) = self.clock % self._size, self._columns
        actions[row], rewards[row], samples[row] = self._sources
        self.clock += 1

    def record_some(self, slots: slice) -> None:
        """For envs that go at their own pace, whose caller has set the clock to theirs."""
        if self.clock >= self._full_at:
            self._make_room()
        for column, source in zip(self._columns, self._sources, strict=True):
            column[self.clock % self._size, slots] = source[slots]
        self.clock += 1

    def tick(self) -> None:
        """Count a step of envs that are never replayed."""
        self.clock += 1

    def carried(self, slot: int) -> State:
        return self._openings[slot].carried

    def history(self, slot: int, with_steps: bool = True) -> History | None:
        first = self._openings.get(slot)  # A run may begin with an iteration that steps no env.
        if first is None or (with_steps and self.clock - first.clock > self._size):
            return None
        rows = np.arange(first.clock if with_steps else self.clock, self.clock) % self._size
        actions, rewards, samples = (column[rows, slot] for column in self._columns)
        return History(first.carried, first.start, first.observation, actions, rewards, samples)

    def adopt(self, slot: int, history: History) -> None:
        """Take over an episode that was under way."""
        opened = self.clock - len(history.actions)
        opening = _Opening(opened, history.carried, history.start, history.first_observation)
        self._openings[slot] = opening
        self._make_room()
        rows = np.arange(opened, self.clock) % self._size
        taken = (history.actions, history.rewards, history.samples)
        for column, values in zip(self._columns, taken, strict=True):
            column[rows, slot] = values

    def _make_room(self) -> None:
        oldest = min(each.clock for each in self._openings.values())
        while self._size <= self.clock - oldest and self._size < MAX_ACTIONS:
            # Two copies in a row keep every time at its place modulo the new length.
            self._columns = [np.concatenate([column, column]) for column in self._columns]
            self._size *= 2
        self._full_at = max(oldest + self._size, self.clock + 1)
