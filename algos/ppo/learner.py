"""PPO (Schulman et al., 2017, "Proximal Policy Optimization Algorithms")."""

import time
from collections.abc import Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor

from ...contracts import Array, Metrics, Spaces, State, derive_seed
from ..algorithm import Context
from ..backend.compiler import run_in_order
from ..backend.flat import flatten
from ..backend.optimizers import Adam, Muon, Optimizer, OwnRates
from ..backend.updater import Batch
from ..config import OnPolicyConfig, scheduled
from ..data.collector import Collector
from ..data.rollout import Rollout
from ..multi_agent.spaces import agent_count
from ..multi_agent.teaching import labels, planner_rollout
from ..multi_agent.team import Team
from ..networks.actor_critic import ActorCritic
from ..on_policy import OnPolicy
from .config import PPOConfig
from .losses import ppo_loss, team_loss

_SMALLEST_LR, _LARGEST_LR = 1e-5, 1e-2


def adapted_lr(lr: float, kl: float, desired_kl: float) -> float:
    if kl > 2 * desired_kl:
        return max(lr / 1.5, _SMALLEST_LR)
    return min(lr * 1.5, _LARGEST_LR) if kl < desired_kl / 2 else lr


def make_optimizer(config: PPOConfig, parameters: Sequence[Tensor]) -> Optimizer:
    adam = Adam(eps=config.adam_eps)
    shapes = tuple(tuple(each.shape) for each in parameters)
    optimizer: Optimizer = Muon(shapes, adam) if config.optimizer == "muon" else adam
    return OwnRates(optimizer) if config.value_lr else optimizer


class PPO(OnPolicy):
    Config = PPOConfig
    config: PPOConfig

    def __init__(self, config: PPOConfig, context: Context) -> None:
        super().__init__(config, context)
        self._team = self.policy if isinstance(self.policy, Team) else None
        parameters = [each for each in self.policy.parameters() if each.requires_grad]
        optimizer = make_optimizer(config, parameters)
        loss = team_loss if self._team else ppo_loss
        self.updater = self.make_updater(parameters, loss, config.max_grad_norm, optimizer)
        values = set(self.policy.value_parameters())
        self._is_value = flatten([torch.full_like(each, each in values) for each in parameters]) > 0
        self._watches_kl = bool(config.desired_kl or config.stop_kl)
        self._adapted_lr: float | None = None

    @classmethod
    def make_policy(cls, config: OnPolicyConfig, spaces: Spaces) -> ActorCritic:
        if isinstance(config, PPOConfig) and agent_count(spaces):
            return Team(config, spaces)
        return ActorCritic(config, spaces)

    def collect(self, collector: Collector) -> Rollout:
        if not (self._team and self._clones()):
            return super().collect(collector)
        began, length = time.perf_counter(), self.config.batch_size // self.context.num_envs
        seed = derive_seed(self.context.seed, "planner", self.iteration)
        rollout = planner_rollout(collector.envs, self._team, length, seed, collector.options)
        collector.count_steps(rollout.valid.size, time.perf_counter() - began)
        return rollout

    def further_columns(self, rollout: Rollout) -> Mapping[str, Array]:
        return labels(self.config.agents, rollout.observations[:-1])

    def has_rewards(self) -> bool:
        return not self._clones()

    def evaluate(self, batch: Batch) -> Tensor:
        distribution, values = self.over_batch(self.policy.distribution_and_value, batch)
        batch["log_probs"] = self.policy.head.log_prob(distribution, batch["actions"])
        if self.config.value_clip:
            batch["values"] = values
        if self._watches_kl:
            batch["distribution"] = distribution
        return values

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        config = self.config
        settings = {
            "clip": scheduled(config.clip, config.clip_schedule, progress),
            "value_clip": config.value_clip or 0.0,
            "value_coef": config.value_coef,
            "entropy_coef": scheduled(config.entropy_coef, config.entropy_schedule, progress),
        }
        if config.value_lr:
            self.updater.optimizer_state[0][self._is_value] = config.value_lr / config.lr
        agents, clones = config.agents, self._clones()
        if self._team:
            settings |= {"valid_coef": agents.valid_coef, "blocking_coef": agents.blocking_coef}
        if agents.cloning:
            settings["cloning_coef"] = float(clones)
        if clones:  # PPO's own terms have no part in it, and the mask may forbid these actions.
            batch["log_probs"] = torch.zeros_like(batch["log_probs"])
        run = self._run_watching_kl if self._watches_kl and not clones else self.run_epochs
        metrics = run(batch, rows, progress, **settings)
        idle = ("policy_loss", "value_loss", "kl", "clip_fraction") if clones else ("cloning_loss",)
        metrics = {name: value for name, value in metrics.items() if name not in idle}
        return metrics | ({"cloned": int(clones)} if agents.cloning else {})

    def _clones(self) -> bool:
        draw = derive_seed(self.context.seed, "cloning", self.iteration) / 2**31
        return draw < self.config.agents.cloning

    def _run_watching_kl(
        self, batch: Batch, rows: Tensor, progress: float, **settings: float
    ) -> Metrics:
        config, steps = self.config, []
        lr = scheduled(config.lr, config.schedule, progress)
        if config.desired_kl:
            lr = self._adapted_lr or lr
        minibatches, share = self.draw_minibatches(rows)
        step = self.updater.prepare(batch, minibatches, lr, share, settings)
        for _ in minibatches:
            run_in_order(step)
            steps.append(self.updater.metrics())
            # The first minibatch meets the old policy itself, which tells nothing.
            if config.desired_kl and len(steps) > 1:
                lr = self._adapted_lr = adapted_lr(lr, steps[-1]["kl"], config.desired_kl)
                self.updater.lr.fill_(lr)
            if config.stop_kl and steps[-1]["kl"] > config.stop_kl:
                break
        return {name: fmean(each[name] for each in steps) for name in steps[0]} | {"lr": lr}

    def state_dict(self) -> State:
        return super().state_dict() | {"adapted_lr": self._adapted_lr, "first_lr": self.config.lr}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        # Adapting starts again from a rate that the resume gives.
        if self.config.desired_kl and state["first_lr"] in (None, self.config.lr):
            self._adapted_lr = state["adapted_lr"]
