"""Prioritised replay (Schaul et al., 2016), in its proportional form."""

from collections.abc import Mapping

import numpy as np

from ...contracts import Array, State
from .replay import Indices, Replay

_SMALLEST_ERROR = 1e-6  # So that every step keeps a chance.


class Priorities:
    """One running sum serves all the minibatches of an iteration, so there is no tree to keep."""

    def __init__(self, replay: Replay, exponent: float) -> None:
        self._replay, self._exponent = replay, exponent
        # 0 wherever a row is no usable step.
        self._values = np.zeros((len(replay.indices), replay.capacity), np.float32)
        self._spans = replay.usable_spans()

    def add(self, fresh: Indices) -> None:
        """After `Replay.add`. New steps get the greatest priority there is."""
        expired_from, self._spans = self._spans[0], self._replay.usable_spans()
        for values, start, stop in zip(self._values, expired_from, self._spans[0], strict=True):
            values[np.arange(start, stop) % len(values)] = 0
        self._set(fresh, self._filled().max(initial=0) or 1)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
        """Steps, and how much likelier each was than it would be in a uniform draw."""
        values = self._filled()
        sums = values.cumsum(dtype=float)
        picks = sums.searchsorted((1 - rng.random(count)) * sums[-1])
        slots, columns = np.divmod(picks, values.shape[1])
        start = self._spans[0][slots]
        at = Indices(slots, start + (columns - start) % self._replay.capacity)
        return at, values[slots, columns] * np.count_nonzero(values) / sums[-1]

    def update(self, at: Indices, errors: Array) -> None:
        self._set(at, (np.abs(errors) + _SMALLEST_ERROR) ** self._exponent)

    def env_states(self) -> dict[int, State]:
        return dict(
            zip(self._replay.indices, ({"priorities": v} for v in self._filled()), strict=True)
        )

    def load_env_states(self, states: Mapping[int, State]) -> None:
        """After the replay's."""
        self._spans = self._replay.usable_spans()
        for index, state in states.items():
            stored = state["priorities"]
            self._values[index - self._replay.indices.start, : len(stored)] = stored

    def _filled(self) -> Array:
        return self._values[:, : max(self._spans[1].max(), 0)]

    def _set(self, at: Indices, values: "Array | float") -> None:
        self._values[at.slots, at.times % self._replay.capacity] = values
