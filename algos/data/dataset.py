"""Logged episodes in memory. Nothing here imports torch."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...contracts import Array, Spaces

_MOST_HELD_OUT_STEPS = 100_000  # More would not make the losses on them any clearer.


@dataclass(frozen=True)
class Dataset:
    """An episode of T steps has T + 1 observations. A part of a data set shares its arrays.

    Steps are numbered from 0, through the episodes in their order.
    """

    spaces: Spaces
    observations: Array
    actions: Array  # In the env's units
    rewards: "Array | None"
    # For each episode.
    lengths: Array
    terminated: Array
    first_observations: Array
    first_actions: Array
    infos: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def _ends(self) -> Array:
        return self.lengths.cumsum()

    @property
    def steps(self) -> int:
        return int(self._ends[-1])

    def returns(self) -> Array:
        """Each episode's sum of rewards."""
        return np.add.reduceat(self.all_rewards(), self._ends - self.lengths, dtype=float)

    def all_rewards(self) -> Array:
        assert self.rewards is not None
        if self.steps == len(self.rewards):
            return self.rewards
        chosen: Array = self.rewards[_spanned(self.first_actions, self.lengths, len(self.rewards))]
        return chosen

    def observations_at(self, steps: Array) -> Array:
        episodes, times = self.located(steps)
        return self.observations.take(self.first_observations[episodes] + times, 0)

    def episodes(self, chosen: Array) -> Self:
        """`chosen` has a flag for each."""
        names = ("lengths", "terminated", "first_observations", "first_actions")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def between(self, start: int, stop: int) -> Self:
        """An episode that goes on after `stop` counts as cut off there."""
        begins = self._ends - self.lengths
        skipped = np.maximum(start - begins, 0)
        lengths = np.minimum(self._ends, stop) - begins - skipped
        return replace(
            self,
            lengths=lengths,
            terminated=self.terminated & (self._ends <= stop),
            first_observations=self.first_observations + skipped,
            first_actions=self.first_actions + skipped,
        ).episodes(lengths > 0)

    def compact(self) -> Self:
        """With arrays that hold its own rows only, to be sent to another rank."""
        seen = _spanned(self.first_observations, self.lengths + 1, len(self.observations))
        done = _spanned(self.first_actions, self.lengths, len(self.actions))
        begins = self._ends - self.lengths
        return replace(
            self,
            observations=self.observations[seen],
            actions=self.actions[done],
            rewards=None if self.rewards is None else self.rewards[done],
            first_observations=begins + np.arange(len(begins)),
            first_actions=begins,
            infos={},
        )

    def digest(self) -> str:
        """The SHA-256 of all that is learned from."""
        digest = hashlib.sha256()
        for each in (self.observations, self.actions, self.rewards, self.lengths, self.terminated):
            if each is not None:
                digest.update(repr(each.shape).encode())
                digest.update(np.ascontiguousarray(each).reshape(-1).view(np.uint8).data)
        return digest.hexdigest()

    def located(self, steps: Array) -> tuple[Array, Array]:
        """Their episodes, and their times in those."""
        episodes = self._ends.searchsorted(steps, side="right")
        return episodes, steps - self._ends[episodes] + self.lengths[episodes]


def split(data: Dataset, holdout: float, best_share: float) -> tuple[Dataset, Dataset | None]:
    """What is learned from, and what is held out. It is the same for every seed."""
    if best_share < 1:
        ranks = (-data.returns()).argsort(kind="stable").argsort()
        data = data.episodes(ranks < max(round(best_share * len(ranks)), 1))
    count = len(data.lengths)
    if held := min(int(holdout * count), count - 1):
        # Not the last ones, since a log often changes over time.
        is_held = np.random.default_rng(0).permutation(count) < held
        learned, held_out = data.episodes(~is_held), data.episodes(is_held)
    elif (first := data.steps - int(holdout * data.steps)) < data.steps:  # No episode to spare.
        learned, held_out = data.between(0, first), data.between(first, data.steps)
    else:
        return data, None
    return learned, held_out.between(0, _MOST_HELD_OUT_STEPS).compact()


def _spanned(starts: Array, lengths: Array, rows: int) -> Array:
    """A flag for each row: whether it lies in one of some spans, which rise and do not overlap."""
    edges = np.concatenate([[0], np.column_stack([starts, starts + lengths]).ravel(), [rows]])
    is_inside: Array = np.arange(len(edges) - 1) % 2 == 1
    return is_inside.repeat(np.diff(edges))
