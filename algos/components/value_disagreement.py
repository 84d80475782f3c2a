"""Goals on whose value an ensemble disagrees (Zhang, Abbeel and Pinto, 2020)."""

from collections import deque
from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from ...contracts import Array, Envs, EpisodeStart, Metrics, derive_seed
from ..actor_critic.policy import ContinuousPolicy
from ..backend.compiler import Stage, run_in_turns
from ..backend.flat import flatten_parameters
from ..backend.transfer import to_device
from ..backend.updater import Batch
from ..config import scheduled
from ..data.collector import Collector
from ..data.config import DisagreementConfig
from ..data.transitions import transitions
from ..functional.bellman import WithTarget, bellman_targets
from ..off_policy import OffPolicy

_GOALS_KEPT = 64  # Of each env, for the report.
_WEIGHTINGS: dict[str, Callable[[Array], Array]] = {
    "std": np.sqrt,
    "var": lambda variance: variance,
    "tanh": np.tanh,
    "exp": lambda variance: np.exp(np.sqrt(variance) - np.sqrt(variance.max())),
}


def ensemble_loss(networks: WithTarget[ContinuousPolicy], batch: Batch, settings: Batch) -> Batch:
    """Each member learns the present policy's values, from a part of the batch of its own."""
    policy, errors = networks.online, []
    parts = zip(*(column.chunk(len(policy.ensemble)) for column in batch.values()), strict=True)
    for member, target, part in zip(policy.ensemble, networks.target.ensemble, parts, strict=True):
        own = dict(zip(batch, part, strict=True))
        following = policy.input(own["next_observations"])
        targets = bellman_targets(own, target(following, policy.mode(following)), settings)
        errors.append(member(policy.input(own["observations"]), own["actions"]) - targets)
    return {"loss": torch.stack(errors).square().mean(1).sum()}


@torch.inference_mode()
def value_variance(
    policy: ContinuousPolicy, observation: Array, goals: Array, bounds: tuple[float, float] | None
) -> Array:
    """For each goal, the variance of the members' values of one observation."""
    observations = np.repeat(observation, len(goals))
    observations["desired_goal"] = goals
    device = next(policy.parameters()).device
    features: Tensor = policy.input(to_device(observations, device))
    actions = policy.mode(features)
    values = torch.stack([member(features, actions) for member in policy.ensemble])
    values = values.clamp(*bounds) if bounds else values
    return values.double().var(0, correction=0).numpy(force=True)


def chances(variance: Array, weighting: str) -> Array:
    weights = _WEIGHTINGS[weighting](variance)
    total = weights.sum()
    return weights / total if total > 0 else np.full(len(weights), 1 / len(weights))


class Ensemble:
    """It learns from the learner's replay, with the goals that the episodes really had."""

    def __init__(self, learner: OffPolicy, config: DisagreementConfig) -> None:
        self._learner, self._config = learner, config
        self._size = config.members * learner.part_of(config.batch_size)
        networks = learner.networks
        members = networks.online.ensemble.parameters()
        self.updater = learner.make_updater(networks, members, ensemble_loss, chunk=self._size)
        target = flatten_parameters([*networks.target.ensemble.parameters()])
        move = partial(target.lerp_, self.updater.weights, learner.config.tau)
        self._moving_target = Stage(move, learner.context.compiler)
        self.chosen = {i: deque[Array](maxlen=_GOALS_KEPT) for i in learner.context.env_indices}

    def choose_goals_for(self, collector: Collector) -> None:
        collector.choose_goal = partial(self._choose, collector.envs)

    def learn(self, progress: float) -> Metrics:
        learner, own, losses = self._learner, self._learner.config, []
        updates = max(round(own.collect_steps * self._config.update_ratio), 1)
        count = learner.minibatches_per_draw(
            updates, self._config.members * self._config.batch_size
        )
        lr, rng = scheduled(self._config.lr, own.schedule, progress), learner.rng("ensemble")
        minibatches = torch.arange(count * self._size, device=learner.context.device).view(
            count, -1
        )
        for _ in range(updates // count):
            at = learner.replay.draw(minibatches.numel(), rng)
            data = learner.as_batch(transitions(learner.replay, at, own.gamma, own.n_step), rng)
            step = self.updater.prepare(data, minibatches, lr, learner.share, learner.settings())
            first = self.updater.steps + 1
            moving = (own.target_every, [self._moving_target])
            run_in_turns([(1, step), moving], range(first, first + count))
            losses.append(self.updater.metrics()["loss"])
        return {"ensemble_loss": fmean(losses), "ensemble_updates": self.updater.steps}

    def _choose(self, envs: Envs, index: int, start: EpisodeStart) -> Array:
        config, seed = self._config, derive_seed(start.seed, "candidates")
        goals = np.asarray(envs.call_one(index, "sample_goals", config.candidates, seed))
        variance = np.zeros(len(goals))
        if self.updater.steps:
            policy, bounds = self._learner.networks.online, self._learner.config.return_bounds
            observation = envs.latest.observation[index - envs.indices.start, None]
            variance = value_variance(policy, observation, goals, bounds)
        rng = np.random.default_rng(derive_seed(start.seed, "goal"))
        goal: Array = goals[rng.choice(len(goals), p=chances(variance, config.weighting))].copy()
        self.chosen[index].append(goal)
        return goal
