"""Independent PPO (de Witt et al., 2020), and with a central critic MAPPO (Yu et al., 2021)."""

import time

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ...contracts import BLOCKING, MASK, Array, Metrics, Spaces, derive_seed
from ..backend.updater import Batch
from ..config import OnPolicyConfig
from ..data.collector import Collector
from ..data.rollout import Rollout
from ..networks.actor_critic import ActorCritic
from ..ppo.learner import PPO
from .config import IPPOConfig
from .planner import planner_rollout
from .spaces import agent_count
from .team import Team

_UNUSED_IN_CLONING = ("policy_loss", "value_loss", "kl", "approx_kl", "clip_fraction")


class IPPO(PPO):
    """Each agent's step is a sample for PPO. Some iterations may clone the env's planner."""

    Config = IPPOConfig
    config: IPPOConfig

    @classmethod
    def make_policy(cls, config: OnPolicyConfig, spaces: Spaces) -> ActorCritic:
        assert isinstance(config, IPPOConfig)
        return Team(config, spaces) if agent_count(spaces) else ActorCritic(config, spaces)

    @property
    def lanes_per_env(self) -> int:
        return agent_count(self.context.spaces) or 1

    @property
    def sample_spaces(self) -> Spaces:
        return self.policy.member_spaces if isinstance(self.policy, Team) else self.context.spaces

    def iterate(self, collector: Collector, progress: float) -> Metrics:
        cloning = self.config.agents.cloning
        self.imitated = derive_seed(self.context.seed, "cloning", self.iteration) / 2**31 < cloning
        metrics = super().iterate(collector, progress)
        hidden = _UNUSED_IN_CLONING if self.imitated else ("cloning_loss",)
        metrics = {name: value for name, value in metrics.items() if name not in hidden}
        return metrics | ({"cloned": int(self.imitated)} if cloning else {})

    def collect(self, collector: Collector) -> Rollout:
        if not isinstance(team := self.policy, Team):
            return super().collect(collector)
        if not self.imitated:
            return team.as_samples(super().collect(collector))
        began, length = time.perf_counter(), self.config.batch_size // self.context.num_envs
        seed = derive_seed(self.context.seed, "planner", self.iteration)
        rollout = planner_rollout(collector.envs, team, length, seed, collector.options)
        collector.count_steps(rollout.valid.size, time.perf_counter() - began)
        return team.as_samples(rollout)

    def columns(self, rollout: Rollout) -> dict[str, Array]:
        agents, observations = self.config.agents, rollout.observations[:-1]
        wanted = {MASK: agents.valid_coef, BLOCKING: agents.blocking_coef}
        labels = {key: observations[key].astype(np.float32) for key in wanted if wanted[key]}
        return super().columns(rollout) | labels

    def evaluate(self, batch: Batch) -> Batch:
        columns = super().evaluate(batch)
        if self.imitated:  # The mask may forbid the planner's actions, whose ratio is not used.
            columns["old_log_probs"] = torch.zeros_like(columns["old_log_probs"])
        return columns

    def advantages(self, rollout: Rollout, values: Array) -> Array:
        return 0 * values if self.imitated else super().advantages(rollout, values)

    def settings(self, progress: float) -> dict[str, float]:
        agents = self.config.agents
        own = {"valid_coef": agents.valid_coef, "blocking_coef": agents.blocking_coef}
        return super().settings(progress) | own | {"cloning_coef": float(self.imitated)}

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        agents, head, auxiliary = self.config.agents, self.policy.head, {}
        # From before the action mask, to which a planner need not keep.
        logits, blocking = outputs["logits"][:, : head.size], outputs["logits"][:, -1]
        if agents.valid_coef:
            errors = binary_cross_entropy_with_logits(logits, batch[MASK], reduction="none")
            auxiliary["valid"] = errors.mean(1)
        if agents.blocking_coef:
            errors = binary_cross_entropy_with_logits(blocking, batch[BLOCKING], reduction="none")
            auxiliary["blocking"] = errors
        if agents.cloning:
            auxiliary["cloning"] = -head.log_prob(head(logits), batch["actions"])

        terms = super().loss(outputs, batch, settings)
        loss = terms["loss"] * (1 - settings["cloning_coef"])
        for name, each in auxiliary.items():
            loss = loss + settings[f"{name}_coef"] * each
        return terms | {f"{name}_loss": each for name, each in auxiliary.items()} | {"loss": loss}

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        if self.imitated:  # Cloning is not held back by the KL divergence.
            return self.run_epochs(batch, rows, progress, **self.settings(progress))
        return super().learn(batch, rows, progress)

    def draw_minibatches(self, rows: Tensor) -> tuple[Tensor, float]:
        minibatches, share = super().draw_minibatches(rows)
        if self.lanes_per_env > 1:  # One rank's envs may have more agents present than another's.
            share = len(rows) / self.pooled_count(rows)
        return minibatches, share
