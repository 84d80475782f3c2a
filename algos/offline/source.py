"""The data source, which stands in the loop where the collector does."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from ...contracts import Array, Envs, Spaces, State
from ..data.collector import Collector
from ..data.dataset import Dataset
from ..data.sampler import Transitions
from ..functional.bellman import n_step_returns


class DataSource(Collector):
    """It counts updates as steps. Its envs, if there are any, are only there to evaluate on."""

    def __init__(self, envs: Envs, seed: int, data: Dataset, held_out: Dataset | None) -> None:
        """`data` is this rank's part, and `held_out` is the same on all."""
        super().__init__(envs, seed)
        self.data, self.held_out = data, held_out


class _NoEnvs:
    """What a checkpoint asks of the envs of a run that has none."""

    can_pause = True

    def __init__(self, spaces: Spaces, indices: range) -> None:
        self.spaces, self.indices = spaces, indices

    def state_dict(self) -> dict[int, State]:
        return {index: {"wrappers": {}, "cores": {}, "episode": None} for index in self.indices}

    def load_state_dict(self, states: Mapping[int, State]) -> set[int]:
        return set()


def no_envs(spaces: Spaces, indices: range) -> Envs:
    return cast(Envs, _NoEnvs(spaces, indices))


def transitions(data: Dataset, steps: Array, gamma: float, n_step: int) -> Transitions:
    """Each reaches `n_step` steps ahead, or to the end of its episode."""
    episodes, times = data.located(steps)
    ahead, last = times[:, None] + np.arange(n_step), data.lengths[episodes, None] - 1
    rows = data.first_actions[episodes, None] + np.minimum(ahead, last)
    paid = np.zeros(rows.shape) if data.rewards is None else data.rewards[rows]
    terminated = (ahead == last) & data.terminated[episodes, None]
    rewards, discounts, lengths = n_step_returns(
        paid.astype(np.float32), terminated, ahead <= last, gamma
    )
    seen = data.first_observations[episodes] + times
    return Transitions(
        observations=data.observations.take(seen, 0),
        actions=data.actions.take(rows[:, 0], 0),
        rewards=rewards,
        discounts=discounts,
        next_observations=data.observations.take(seen + lengths, 0),
    )
