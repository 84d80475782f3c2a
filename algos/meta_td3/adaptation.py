"""TD3 learners that start from the meta weights, each on the task of one env."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ...contracts import Alone, Array, Spaces
from ..algorithm import Context
from ..backend.compiler import Compiler
from ..backend.optimizers import Optimizer
from ..backend.updater import Batch
from ..data.collector import Collector
from ..data.rollout import Rollout
from ..ddpg.policy import DeterministicPolicy
from ..policy import Actor, Policy
from ..td3.learner import TD3
from .config import MetaTD3Config
from .implicit import Proximal, implicit_gradient

Task = dict[str, float]


class TaskLearner(TD3):
    def __init__(self, meta: MetaTD3Config, context: Context) -> None:
        self._meta = meta
        super().__init__(meta.for_one_task(), context)

    def make_optimizer(self) -> Optimizer:
        return Proximal(super().make_optimizer(), self._meta.proximal)

    def start_from(self, policy: Policy, seed: int) -> None:
        """Forget the last task. Compiled updates are kept."""
        for network in (self.policy, self.target):
            network.load_state_dict(policy.state_dict())
        self.seed, self.steps, self.trainer.updates = seed, 0, 0
        self.replay.clear({})
        for updater in self.trainer.updaters.values():
            updater.reset()

    def meta_gradient(self, meta_weights: Tensor, test: Rollout) -> Tensor:
        """For the critics and then the actor, each by its own loss."""
        training_batch = self._all_steps()
        self.replay.clear({})
        self.replay.add(test)
        batches, meta, gradients = (training_batch, self._all_steps()), self._meta, []
        updaters = self.trainer.updaters.values()
        anchors = meta_weights.split([len(each.weights) for each in updaters])
        for updater, anchor in zip(updaters, anchors, strict=True):
            training_loss, test_loss = (updater.loss(self.policy, b, {})["loss"] for b in batches)
            implicit = implicit_gradient(
                training_loss, test_loss, updater.parameters, meta.proximal, meta.cg_iterations
            )
            # At its minimum, the objective of adapting has this gradient in the anchor.
            pull = meta.proximal * (anchor - updater.weights)
            if meta.implicit_clip:
                longest = meta.implicit_clip * pull.norm()
                implicit *= (longest / (implicit.norm() + 1e-30)).clamp(max=1)
            gradients.append(implicit + meta.adaptation_weight * pull)
        return torch.cat(gradients)

    def _all_steps(self) -> Batch:
        return self.batch_from(self.sampler, self.replay.usable_steps(), self.rng("meta gradient"))


class SideBySide(Policy):
    """A policy for each env."""

    def __init__(self, policies: Sequence[Policy]) -> None:
        super().__init__(Spaces(policies[0].observation_space, policies[0].action_space))
        self._policies = policies

    def actor(self, batch_size: int) -> Actor:
        actors = [each.actor(1) for each in self._policies]
        return lambda observations, noise: np.concatenate(
            [act(observations[i, None], noise[i, None]) for i, act in enumerate(actors)]
        )

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return self._policies[0].draw_noise(rng, steps)

    def to_env(self, actions: Array) -> Array:
        return self._policies[0].to_env(actions)


class Adapter:
    """Keeps its learners from task to task, and with them their compiled updates."""

    def __init__(self, config: MetaTD3Config) -> None:
        self._config = config
        self.compiler = Compiler(enabled=False)
        self._learners: list[TaskLearner] = []

    def adapt(
        self,
        policy: DeterministicPolicy,
        collector: Collector,
        tasks: Sequence[Task],
        seeds: Sequence[int],
    ) -> list[TaskLearner]:
        """`tasks` and `seeds` have an entry for each env, and so has the result."""
        config, first = self._config, collector.envs.indices.start
        learners = self._learners_for(policy, collector)
        for learner, seed in zip(learners, seeds, strict=True):
            learner.start_from(policy, seed)
        collector.abandon_episodes()
        collector.on_episode_start = lambda index, start: replace(
            start, options={**(start.options or {}), "task": tasks[index - first]}
        )
        explorers = SideBySide([each.explorer for each in learners])
        for done in range(0, config.adapt_steps, config.collect_steps):
            for learner in learners:
                learner.explorer.epsilon = config.epsilon_at(done, 0)
            rollout = collector.collect(explorers, config.collect_steps)
            for slot, learner in enumerate(learners):
                learner.replay.add(rollout.of_env(slot))
                learner.steps += config.collect_steps
                if learner.steps >= config.warmup_steps:
                    learner.learn(done / config.adapt_steps)
        return learners

    def _learners_for(self, policy: Policy, collector: Collector) -> list[TaskLearner]:
        envs, device = collector.envs, next(policy.parameters()).device
        context = Context(envs.spaces, 0, 1, range(1), Alone(), device, self.compiler, envs)
        while len(self._learners) < len(envs.indices):
            self._learners.append(TaskLearner(self._config, context))
        return self._learners[: len(envs.indices)]
