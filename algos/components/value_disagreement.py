"""Goals on whose value an ensemble disagrees (Zhang, Abbeel and Pinto, 2020)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ...contracts import Array, Envs, EpisodeStart, Metrics, derive_seed
from ..backend.transfer import to_device
from ..backend.updater import Batch
from ..component import Component
from ..data.sampler import Sampler
from ..functional.bellman import bellman_targets
from ..q_learning.trainer import Trainer, mean_metrics
from .config import DisagreementConfig

_GOALS_KEPT = 64  # Of each env, for the report.
_WEIGHTINGS: dict[str, Callable[[Array], Array]] = {
    "std": np.sqrt,
    "var": lambda variance: variance,
    "tanh": np.tanh,
    "exp": lambda variance: np.exp(np.sqrt(variance) - np.sqrt(variance.max())),
}


class ValueDisagreement(Component):
    """Trains `policy.ensemble` on the learner's replay, with the goals that episodes really had."""

    per_env = ("chosen_goals",)
    transient = ("sampler",)

    def __init__(self, config: DisagreementConfig) -> None:
        self.config = config

    def setup(self, learner: Any, envs: Envs) -> None:
        self.learner, self.envs, config = learner, envs, self.config
        learner.is_frozen = config.freeze_policy
        self.sampler = Sampler(learner.replay, learner.config.gamma, learner.config.n_step)
        self.minibatch_size = config.members * learner.part_of(config.batch_size)
        members = learner.policy.ensemble.parameters()
        updater = learner.make_updater(members, self.ensemble_loss, chunk=self.minibatch_size)
        self.trainer = Trainer(learner.config, learner.context.compiler, learner.share)
        self.trainer.add("ensemble", updater, config.lr, 1, learner.target.ensemble)
        goal = learner.policy.observation_space["desired_goal"]
        self.chosen_goals = {i: np.zeros((0, *goal.shape), goal.dtype) for i in envs.indices}

    def choose_goal(self, index: int, observation: Array, start: EpisodeStart) -> Array:
        config, seed = self.config, derive_seed(start.seed, "candidates")
        goals = np.asarray(self.envs.call_one(index, "sample_goals", config.candidates, seed))
        variance = np.zeros(len(goals))
        if self.trainer.updates:
            policy, bounds = self.learner.policy, self.learner.config.return_bounds
            variance = value_variance(policy, observation, goals, bounds)
        rng = np.random.default_rng(derive_seed(start.seed, "goal"))
        pick = rng.choice(len(goals), p=goal_probabilities(variance, config.weighting))
        kept = self.chosen_goals[index][1 - _GOALS_KEPT :]
        self.chosen_goals[index] = np.concatenate([kept, goals[pick, None]])
        return np.array(goals[pick])

    def update(self, transitions: Batch, progress: float) -> Metrics:
        learner, config, measured = self.learner, self.config, []
        if not learner.is_learning:
            return {}
        rng = learner.rng("ensemble")
        updates = max(round(learner.config.collect_steps * config.update_ratio), 1)
        for count in learner.draws(updates, config.members * config.batch_size):
            rows = torch.arange(count * self.minibatch_size, device=learner.context.device)
            batch = learner.batch_from(self.sampler, learner.replay.draw(len(rows), rng), rng)
            measured.append(self.trainer.train(batch, rows.view(count, -1), progress, {}))
        return mean_metrics(measured) | {"ensemble_updates": self.trainer.updates}

    def ensemble_loss(self, policy: Any, batch: Batch, settings: Batch) -> Batch:
        """Each member learns the present policy's values, from a part of the batch of its own."""
        bounds, td_errors = self.learner.config.return_bounds, []
        parts = {name: column.chunk(self.config.members) for name, column in batch.items()}
        for i, target in enumerate(self.learner.target.ensemble):
            own = {name: columns[i] for name, columns in parts.items()}
            following = policy.input(own["next_observations"])
            next_values = target(following, policy.mode(following))
            values = policy.ensemble[i](policy.input(own["observations"]), own["actions"])
            targets = bellman_targets(own["rewards"], own["discounts"], next_values, bounds)
            td_errors.append(values - targets)
        return {"loss": torch.stack(td_errors).square().mean(1).sum()}


@torch.inference_mode()
def value_variance(
    policy: Any, observation: Array, goals: Array, bounds: tuple[float, float] | None
) -> Array:
    """For each goal, the variance of the members' values of one observation."""
    observations = np.repeat(observation, len(goals))
    observations["desired_goal"] = goals
    features = policy.input(to_device(observations, next(policy.parameters()).device))
    actions = policy.mode(features)
    values = torch.stack([member(features, actions) for member in policy.ensemble])
    values = values.clamp(*bounds) if bounds else values
    return values.double().var(0, correction=0).numpy(force=True)


def goal_probabilities(variance: Array, weighting: str) -> Array:
    weights = _WEIGHTINGS[weighting](variance)
    total = weights.sum()
    return weights / total if total > 0 else np.full(len(weights), 1 / len(weights))
