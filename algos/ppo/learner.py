"""PPO (Schulman et al., 2017, "Proximal Policy Optimization Algorithms")."""

import torch
from torch import Tensor

from ...contracts import Metrics
from ..algorithm import Context
from ..on_policy import OnPolicy
from ..parts.actor_critic import ActorCritic
from ..updates.updater import Batch
from .config import PPOConfig


def ppo_loss(policy: ActorCritic, batch: Batch, settings: Batch) -> Batch:
    distribution, values = policy.distribution_and_value(batch["observations"])
    log_ratio = policy.head.log_prob(distribution, batch["actions"]) - batch["log_probs"]
    ratio, advantages, clip = log_ratio.exp(), batch["advantages"], settings["clip"]
    clipped = ratio.clamp(1 - clip, 1 + clip)

    policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
    value_loss = (values - batch["returns"]).square().mean()
    entropy = policy.head.entropy(distribution).mean()
    loss = policy_loss + settings["value_coef"] * value_loss - settings["entropy_coef"] * entropy
    return {
        "loss": loss,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy,
        "kl": (ratio - 1 - log_ratio).mean(),
        "clip_fraction": (ratio != clipped).float().mean(),
    }


class PPO(OnPolicy):
    Config = PPOConfig
    config: PPOConfig

    def __init__(self, config: PPOConfig, context: Context) -> None:
        super().__init__(config, context)
        self.updater = self.make_updater(self.policy.parameters(), ppo_loss, config.max_grad_norm)

    def evaluate(self, batch: Batch) -> Tensor:
        chunks = batch["observations"].split(self.chunk_size)
        outputs = [self.policy.distribution_and_value(chunk) for chunk in chunks]
        distribution, values = (torch.cat(each) for each in zip(*outputs, strict=True))
        batch["log_probs"] = self.policy.head.log_prob(distribution, batch["actions"])
        return values

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        config = self.config
        return self.run_epochs(
            batch,
            rows,
            progress,
            clip=config.clip,
            value_coef=config.value_coef,
            entropy_coef=config.entropy_coef,
        )
