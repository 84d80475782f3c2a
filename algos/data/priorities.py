"""Prioritised replay (Schaul et al., 2016), in its proportional form."""

from collections.abc import Callable, Mapping

import numpy as np

from ...contracts import Array, Communicator, State
from .config import ReplayConfig
from .replay import Indices
from .sampler import Sampler

_SMALLEST_ERROR = 1e-6  # So that every step keeps a chance.


class PrioritizedSampler(Sampler):
    """Draws by TD error, and leaves the relabelling to another sampler.

    One running sum serves all the minibatches of an iteration, so there is no sum tree to keep.
    """

    def __init__(self, inner: Sampler, config: ReplayConfig, comm: Communicator) -> None:
        super().__init__(replay := inner.replay, inner.gamma, inner.n_step)
        self._inner, self._config, self._comm = inner, config, comm
        # 0 wherever a row is no usable step.
        self._priorities = np.zeros((len(replay.indices), replay.capacity), np.float32)
        self._spans = replay.usable_spans()

    def add(self, fresh: Indices) -> None:
        """New steps get the greatest priority there is."""
        self._inner.add(fresh)
        expired_from, self._spans = self._spans[0], self.replay.usable_spans()
        for row, start, stop in zip(self._priorities, expired_from, self._spans[0], strict=True):
            row[np.arange(start, stop) % len(row)] = 0
        self._set(fresh, self._filled().max(initial=0) or 1)

    def draw(self, count: int, rng: np.random.Generator, progress: float) -> tuple[Indices, Array]:
        """The weights are (N p)^−β, divided by their mean over all ranks."""
        priorities = self._filled()
        sums = priorities.cumsum(dtype=float)
        picks = sums.searchsorted((1 - rng.random(count)) * sums[-1])
        slots, columns = np.divmod(picks, priorities.shape[1])
        start = self._spans[0][slots]
        at = Indices(slots, start + (columns - start) % self.replay.capacity)
        beta = self._config.correction + (1 - self._config.correction) * min(progress, 1)
        weights = (priorities[slots, columns] * np.count_nonzero(priorities) / sums[-1]) ** -beta
        total, number = self._comm.sum(np.array([weights.sum(dtype=float), count]))
        return at, (weights / (total / number)).astype(np.float32)

    def update(self, at: Indices, td_errors: Callable[[], Array]) -> None:
        self._set(at, (np.abs(td_errors()) + _SMALLEST_ERROR) ** self._config.priority)

    def relabel(
        self, at: Indices, steps: Array, rng: np.random.Generator
    ) -> tuple[Array, Array] | None:
        return self._inner.relabel(at, steps, rng)

    def env_states(self) -> dict[int, State]:
        states = zip(super().env_states().items(), self._filled(), strict=True)
        return {index: state | {"priorities": row} for (index, state), row in states}

    def load_env_states(self, states: Mapping[int, State]) -> None:
        super().load_env_states(states)
        self._spans = self.replay.usable_spans()
        for index, state in states.items():
            stored = state["priorities"]
            self._priorities[index - self.replay.indices.start, : len(stored)] = stored

    def _filled(self) -> Array:
        return self._priorities[:, : max(self._spans[1].max(), 0)]

    def _set(self, at: Indices, priorities: "Array | float") -> None:
        self._priorities[at.slots, at.times % self.replay.capacity] = priorities
