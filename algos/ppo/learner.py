"""PPO (Schulman et al., 2017, "Proximal Policy Optimization Algorithms").

An iteration is `OnPolicy.iterate`: collect a rollout, `evaluate` it under the old policy, take
advantages by GAE, and `learn`, in epochs of minibatches on the `loss` below.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...contracts import Metrics
from ..algorithm import Context
from ..backend.compiler import run_in_order
from ..backend.flat import flatten
from ..backend.optimizers import Adam, Muon, Optimizer, ScaledLearningRates
from ..backend.updater import Batch
from ..config import scheduled
from ..functional.surrogates import approximate_kl, clipped_surrogate, clipped_value_loss
from ..on_policy import OnPolicy
from ..q_learning.trainer import mean_metrics
from .config import PPOConfig

_SMALLEST_LR, _LARGEST_LR = 1e-5, 1e-2


class PPO(OnPolicy):
    Config = PPOConfig
    config: PPOConfig

    def __init__(self, config: PPOConfig, context: Context) -> None:
        super().__init__(config, context)
        parameters: list[Tensor] = [each for each in self.policy.parameters() if each.requires_grad]
        parameters += self.joined_parameters(config.joinable_losses)
        optimizer = self._make_optimizer(parameters)
        self.updater = self.make_updater(parameters, None, config.max_grad_norm, optimizer)
        # The learning rate that `desired_kl` has led to, and the `algo.lr` that it started from.
        self._adapted_lr: float | None = None
        self._first_lr: float | None = None
        self.brake = 1.0  # The factor on the learning rate that `max_kl` has led to.

    def evaluate(self, batch: Batch) -> Batch:
        policy = self.policy
        distribution, values = self.layout.map_chunks(policy.distribution_and_value, batch, policy)
        log_probs = self.policy.head.log_prob(distribution, batch["actions"])
        return {"old_distribution": distribution, "old_log_probs": log_probs, "old_values": values}

    def settings(self, progress: float) -> dict[str, float]:
        config = self.config
        return {
            "clip": scheduled(config.clip, config.clip_schedule, progress),
            "value_clip": config.value_clip or 0.0,
            "value_coef": config.value_coef,
            "entropy_coef": self.entropy_weight(progress),
        }

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        head, distribution, values = self.policy.head, outputs["distribution"], outputs["values"]
        log_ratio = head.log_prob(distribution, batch["actions"]) - batch["old_log_probs"]
        ratio, clip = log_ratio.exp(), settings["clip"]
        policy_loss = -clipped_surrogate(ratio, batch["advantages"], clip)

        if self.config.value_clip:
            old_values, clip_range = batch["old_values"], settings["value_clip"]
            value_loss = clipped_value_loss(values, old_values, batch["returns"], clip_range)
        else:
            value_loss = (values - batch["returns"]).square()

        kl = approx_kl = approximate_kl(ratio, log_ratio)
        if self.config.watches_kl:
            kl = head.kl(batch["old_distribution"], distribution)

        entropy = head.entropy(distribution)
        loss = policy_loss + settings["value_coef"] * value_loss
        return {
            "loss": loss - settings["entropy_coef"] * entropy,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "kl": kl,
            "approx_kl": approx_kl,
            "clip_fraction": ((ratio < 1 - clip) | (ratio > 1 + clip)).float(),
        }

    def with_watched_terms(self, terms: Batch, outputs: Batch, batch: Batch) -> Batch:
        if "kl" in terms or not (self.config.max_kl or self.config.watches_kl):
            return terms
        kl = self.policy.head.kl(batch["old_distribution"], outputs["distribution"])
        return terms | {"kl": kl}

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        run = self._run_epochs_watching_kl if self.config.watches_kl else self.run_epochs
        run = self._run_epochs_braked if self.config.max_kl else run
        return run(batch, rows, progress, **self.settings(progress))

    def _run_epochs_braked(
        self, batch: Batch, rows: Tensor, progress: float, **settings: float
    ) -> Metrics:
        """An epoch that ends above `max_kl` is the last, and the learning rate is then lower."""
        config, epochs = self.config, []
        assert config.max_kl
        lr = self.brake * scheduled(config.lr, config.schedule, progress)
        minibatches, share = self.draw_minibatches(rows)
        settings |= self.components.settings(progress)
        step = self.updater.prepare(batch, minibatches, lr, share, settings)
        for _ in range(config.epochs):
            run_in_order(step * (len(minibatches) // config.epochs))
            epochs.append(self.updater.metrics())
            if epochs[-1]["kl"] > config.max_kl:
                break
        self.brake = braked(self.brake, epochs[-1]["kl"], config.max_kl)
        return mean_metrics(epochs) | {"lr": lr}

    def _run_epochs_watching_kl(
        self, batch: Batch, rows: Tensor, progress: float, **settings: float
    ) -> Metrics:
        """After each minibatch, the KL divergence adapts the learning rate or stops the epochs."""
        config, steps = self.config, []
        lr = scheduled(config.lr, config.schedule, progress)
        if config.desired_kl and self._first_lr == config.lr:  # A resume may give another.
            lr = self._adapted_lr or lr
        minibatches, share = self.draw_minibatches(rows)
        settings |= self.components.settings(progress)
        step = self.updater.prepare(batch, minibatches, lr, share, settings)
        for _ in minibatches:
            run_in_order(step)
            steps.append(self.updater.metrics())
            # The first minibatch meets the old policy itself, which tells nothing.
            if config.desired_kl and len(steps) > 1:
                lr = adapted_lr(lr, steps[-1]["kl"], config.desired_kl)
                self._adapted_lr, self._first_lr = lr, config.lr
                self.updater.lr.fill_(lr)
            if config.stop_kl and steps[-1]["kl"] > config.stop_kl:
                break
        return mean_metrics(steps) | {"lr": lr}

    def _make_optimizer(self, parameters: Sequence[Tensor]) -> Optimizer:
        config, adam = self.config, Adam(eps=self.config.adam_eps)
        shapes = tuple(tuple(each.shape) for each in parameters)
        optimizer: Optimizer = Muon(shapes, adam) if config.optimizer == "muon" else adam
        if not config.value_lr:
            return optimizer
        values, factor = set(self.policy.value_parameters()), config.value_lr / config.lr
        scales = [torch.full_like(each, factor if each in values else 1) for each in parameters]
        return ScaledLearningRates(optimizer, flatten(scales))


def adapted_lr(lr: float, kl: float, desired_kl: float) -> float:
    if kl > 2 * desired_kl:
        return max(lr / 1.5, _SMALLEST_LR)
    return min(lr * 1.5, _LARGEST_LR) if kl < desired_kl / 2 else lr


def braked(brake: float, kl: float, max_kl: float) -> float:
    """The next factor on the learning rate: at once lower above the limit, and slowly back to 1."""
    return brake * max(max_kl / kl, 0.3) if kl > max_kl else min(1.15 * brake, 1.0)
