"""Meta-TD3: weights from which TD3 learns any task of a family in a few episodes."""

import numpy as np
import torch

from ...contracts import Metrics, Spaces, derive_seed
from ..algorithm import Algorithm, Context
from ..backend.flat import flatten_parameters
from ..backend.optimizers import SGD, Adam
from ..backend.transfer import sum_over_ranks
from ..config import scheduled
from ..data.collector import Collector
from ..networks.normalizers import pooled_mean
from .adaptation import SideBySide
from .config import MetaTD3Config
from .policy import MetaPolicy


class MetaTD3(Algorithm):
    """An iteration is a meta step. Nothing of its tasks outlasts it."""

    Config = MetaTD3Config
    config: MetaTD3Config
    policy: MetaPolicy
    transient = ("_weights",)  # The policy's are views of these.

    def __init__(self, config: MetaTD3Config, context: Context) -> None:
        super().__init__(config, context)
        policy = self.policy
        policy.adapter.compiler = context.compiler
        self._weights = flatten_parameters([*policy.critics.parameters(), *policy.pi.parameters()])
        self._optimizer = Adam(eps=config.adam_eps) if config.meta_optimizer == "adam" else SGD()
        self.optimizer_state = self._optimizer.initial_state(self._weights)
        self.iteration = self.updates = 0

    @classmethod
    def make_policy(cls, config: MetaTD3Config, spaces: Spaces) -> MetaPolicy:
        return MetaPolicy(config, spaces)

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        config, context = self.config, self.context
        gradient, rewards, updates = torch.zeros_like(self._weights), [], 0
        for first in range(0, config.tasks_per_step, context.num_envs):
            places = [first + index for index in context.env_indices]
            seeds = [derive_seed(context.seed, "adapting", self.iteration, at) for at in places]
            numbers = [seed % config.tasks.count for seed in seeds]
            tasks = [self.policy.draw_task(derive_seed(context.seed, "task", n)) for n in numbers]
            learners = self.policy.adapter.adapt(self.policy, collector, tasks, seeds)
            adapted = SideBySide([each.policy for each in learners])
            test = collector.collect(adapted, config.test_steps)
            rewards.append(test.rewards.copy())
            for slot, learner in enumerate(learners):
                gradient += learner.meta_gradient(self._weights, test.of_env(slot))
                updates += learner.trainer.updates
        collector.abandon_episodes()

        gradient = sum_over_ranks(gradient, context.comm) / (
            config.tasks_per_step * config.proximal
        )
        lr = scheduled(config.meta_lr, config.schedule, progress)
        self._optimizer.step(self._weights, gradient, self.optimizer_state, gradient.new_tensor(lr))
        self.iteration += 1
        self.updates += int(context.comm.sum(np.array([updates]))[0])
        return {
            "test_reward": pooled_mean(np.array(rewards), context.comm),
            "grad_norm": float(gradient.norm()),
            "lr": lr,
            "updates": self.updates,
        }
