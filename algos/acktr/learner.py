"""ACKTR (Wu et al., 2017, "Scalable trust-region method for deep RL using K-FAC")."""

import numpy as np
import torch
from torch import Tensor

from ...contracts import ConfigError, Metrics, derive_seed
from ..a2c.learner import PolicyGradient
from ..algorithm import Context
from ..backend.flat import flatten, unflatten
from ..backend.optimizers import TINY
from ..backend.transfer import sum_over_ranks, to_device
from ..backend.updater import Batch
from .config import ACKTRConfig
from .kfac import KFAC, Recording, block_shapes


class ACKTR(PolicyGradient):
    Config = ACKTRConfig
    config: ACKTRConfig
    transient = ("factors",)  # They are views of `_flat_factors`.

    def __init__(self, config: ACKTRConfig, context: Context) -> None:
        super().__init__(config, context)
        if self.joined_parameters(config.joinable_losses):
            raise ConfigError(
                "K-FAC has no factors for the layers that a component's loss trains. Use a2c.",
                "algo.components",
            )
        shapes = block_shapes(self.policy)
        self._kfac = KFAC(shapes, config.max_kl, config.momentum, config.damping)
        self.updater = self.make_updater(self.policy.parameters(), optimizer=self._kfac)
        squares = [torch.zeros(size, size) for shape in shapes for size in shape]
        self._flat_factors = flatten(squares).to(context.device)
        self.factors = unflatten(self._flat_factors, squares)

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        config = self.config
        weight = 1 - config.factor_decay if self.iteration else 1.0
        self._flat_factors.lerp_(self._measure_factors(batch, rows), weight)
        self._flat_factors.copy_(self._flat_factors.hardshrink(TINY))
        if self.iteration % config.invert_every == 0:
            self._kfac.set_curvature(self.updater.optimizer_state, self.factors)
        before = (
            (self.updater.weights.clone(), self._distributions(batch)) if config.kl_limit else None
        )
        metrics = super().learn(batch, rows, progress)
        if before:
            metrics["kl"] = self._limit_step(batch, rows, *before)
        return metrics | {"skipped": int(metrics["grad_norm"] < 1e-8)}

    @torch.no_grad()
    def _limit_step(self, batch: Batch, rows: Tensor, start: Tensor, old: Tensor) -> float:
        """K-FAC's factors are old and leave out much, so a step may go far past `max_kl`.

        Returns the divergence of the step as it was.
        """
        assert self.config.kl_limit
        own = self.policy.head.kl(old, self._distributions(batch))[rows].sum(0, keepdim=True)
        kl = float(sum_over_ranks(own, self.context.comm)) / self.pooled_count(rows)
        if kl > self.config.kl_limit:
            share = (self.config.kl_limit / kl) ** 0.5
            self.updater.weights.lerp_(start, 1 - share)
            self._kfac.slow_down(self.updater.optimizer_state, share)
        return kl

    @torch.no_grad()
    def _distributions(self, batch: Batch) -> Tensor:
        policy = self.policy
        return self.layout.map_chunks(lambda *given: [policy.distribution(*given)], batch)[0]

    def _measure_factors(self, batch: Batch, rows: Tensor) -> Tensor:
        """The pooled batch's factors. The value counts as the mean of a normal distribution."""
        context, rows = self.context, self.layout.subsample(rows, self.config.fisher_stride)
        rng = np.random.default_rng(derive_seed(context.seed, "fisher", self.iteration))
        times = len(batch["actions"]) // len(context.env_indices)
        drawn = rng.standard_normal((times, context.num_envs), np.float32)
        noise = to_device(drawn[:, context.env_indices].ravel(), context.device)

        sums = torch.zeros_like(self._flat_factors)
        for chunk in rows.split(self.layout.chunk_size) if len(rows) else ():
            recording = Recording(self.policy)
            with recording.running(len(chunk)):
                distribution, values = self.policy.distribution_and_value(
                    batch["observations"][chunk]
                )
            log_probs = self.policy.head.log_prob(distribution, batch["actions"][chunk])
            errors = values - (values.detach() + noise[chunk])
            sums += flatten(recording.factors((log_probs + errors.square()).sum()))
        return sum_over_ranks(sums, context.comm) / self.pooled_count(rows)
