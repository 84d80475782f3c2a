"""A log beside an online learner's replay (Ball et al., 2023, symmetric sampling)."""

import dataclasses
from typing import Any

import numpy as np

from ..backend.updater import Batch
from ..component import Component
from ..data.dataset import Dataset
from ..data.replay import Indices
from ..data.reward_scaler import ReturnScale
from ..data.rollout import Rollout
from ..data.sampler import RewardHook, Transitions
from .source import transitions

_MOST_SCALED = 100_000  # Steps that the scale of the returns is first taken from.


class LoggedSteps(Component):
    """Each minibatch gains as many samples from the log as it has from replay."""

    transient = ("_data",)

    def __init__(self, data: Dataset) -> None:
        self._data = data

    def join(self, learner: Any) -> None:
        """After its constructor, which knows nothing of data."""
        self.learner, learner.components["logged_steps"] = learner, self
        if learner.config.normalize_rewards:
            self._show_returns(learner.return_scale)

    def augment(self, batch: Batch) -> Batch:
        learner, rng = self.learner, self.learner.sampling_rng
        steps = rng.integers(self._data.steps, size=len(batch["rewards"]))
        rows: Batch = learner.batch_from(self, Indices(np.zeros_like(steps), steps), rng)
        return rows

    def transitions(
        self, at: Indices, rng: np.random.Generator, reward_hook: RewardHook | None
    ) -> Transitions:
        """As a sampler's. The log keeps its own rewards."""
        config, policy = self.learner.config, self.learner.policy
        drawn = transitions(self._data, at.times, config.gamma, config.n_step)
        actions = policy.from_env(drawn.actions).astype(policy.action_layout.base)
        return dataclasses.replace(drawn, actions=actions)

    def _show_returns(self, scale: ReturnScale) -> None:
        """Its rewards are learned from too, so the scale starts from them."""
        data, own = self._data.between(0, _MOST_SCALED), ReturnScale(1, self.learner.config.gamma)
        rollout = Rollout.allocate(data.steps, np.zeros(1), np.zeros(1), np.zeros(0))
        rollout.rewards[:, 0], rollout.truncated[data.lengths.cumsum() - 1] = data.all_rewards(), 1
        own.follow(rollout, self.learner.context.comm)
        scale.moments, scale.largest, scale.size = own.moments, own.largest, own.size
