"""PPO (Schulman et al., 2017, "Proximal Policy Optimization Algorithms")."""

from statistics import fmean

import torch
from torch import Tensor

from ...contracts import Metrics, State
from ..algorithm import Context
from ..config import scheduled
from ..on_policy import OnPolicy
from ..parts.actor_critic import ActorCritic
from ..updates.updater import Batch
from .config import PPOConfig

_SMALLEST_LR, _LARGEST_LR = 1e-5, 1e-2


def ppo_loss(policy: ActorCritic, batch: Batch, settings: Batch) -> Batch:
    distribution, values = policy.distribution_and_value(batch["observations"], batch.get("memory"))
    log_ratio = policy.head.log_prob(distribution, batch["actions"]) - batch["log_probs"]
    ratio, advantages, clip = log_ratio.exp(), batch["advantages"], settings["clip"]
    clipped = ratio.clamp(1 - clip, 1 + clip)
    policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()

    errors = (values - batch["returns"]).square()
    if "values" in batch:
        old, reach = batch["values"], settings["value_clip"]
        errors = errors.maximum(
            (values.clamp(old - reach, old + reach) - batch["returns"]).square()
        )
    value_loss = errors.mean()

    entropy = policy.head.entropy(distribution).mean()
    loss = policy_loss + settings["value_coef"] * value_loss - settings["entropy_coef"] * entropy
    is_exact = "distribution" in batch
    kl = policy.head.kl(batch["distribution"], distribution) if is_exact else ratio - 1 - log_ratio
    return {
        "loss": loss,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy,
        "kl": kl.mean(),
        "clip_fraction": (ratio != clipped).float().mean(),
    }


def adapted_lr(lr: float, kl: float, desired_kl: float) -> float:
    if kl > 2 * desired_kl:
        return max(lr / 1.5, _SMALLEST_LR)
    return min(lr * 1.5, _LARGEST_LR) if kl < desired_kl / 2 else lr


class PPO(OnPolicy):
    Config = PPOConfig
    config: PPOConfig

    def __init__(self, config: PPOConfig, context: Context) -> None:
        super().__init__(config, context)
        self.updater = self.make_updater(self.policy.parameters(), ppo_loss, config.max_grad_norm)
        self._watches_kl = bool(config.desired_kl or config.stop_kl)
        self._adapted_lr: float | None = None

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
            "entropy_coef": config.entropy_coef,
        }
        run = self._run_watching_kl if self._watches_kl else self.run_epochs
        return run(batch, rows, progress, **settings)

    def _run_watching_kl(
        self, batch: Batch, rows: Tensor, progress: float, **settings: float
    ) -> Metrics:
        config, steps = self.config, []
        lr = scheduled(config.lr, config.schedule, progress)
        if config.desired_kl:
            lr = self._adapted_lr or lr
        minibatches, share = self.draw_minibatches(rows)
        descent = self.updater.descent(batch, minibatches.shape[1], lr, share, settings)
        for minibatch in minibatches:
            descent.step(minibatch)
            steps.append(descent.metrics())
            # The first minibatch meets the old policy itself, which tells nothing.
            if config.desired_kl and len(steps) > 1:
                lr = self._adapted_lr = adapted_lr(lr, steps[-1]["kl"], config.desired_kl)
                descent.set_lr(lr)
            if config.stop_kl and steps[-1]["kl"] > config.stop_kl:
                break
        return {name: fmean(each[name] for each in steps) for name in steps[0]} | {"lr": lr}

    def state_dict(self) -> State:
        return super().state_dict() | {"adapted_lr": self._adapted_lr}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._adapted_lr = state.get("adapted_lr")
