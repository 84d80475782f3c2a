"""TRPO (Schulman et al., 2015, "Trust Region Policy Optimization")."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ...contracts import Metrics
from ..algorithm import Context
from ..backend.flat import flatten, flatten_parameters, trained_parameters
from ..backend.pooling import by_leaders
from ..backend.transfer import sum_over_ranks
from ..backend.updater import Batch, core_sharing
from ..config import scheduled
from ..data.batch_layout import rows_of
from ..functional.natural_gradient import conjugate_gradient
from ..functional.padding import weighted
from ..on_policy import OnPolicy
from .config import TRPOConfig
from .fisher import FisherProducts
from .past_gradients import PastGradients

_KL_SLACK = 1.5  # The quadratic model of the KL divergence may be off by this factor.
_FISHER_COLUMNS = ("observations", "hidden_states", "padding_weights")


class TRPO(OnPolicy):
    Config = TRPOConfig
    config: TRPOConfig
    transient = ("_layers", "_parameters", "_weights", "_fisher_products", "_entropy_coef")

    def __init__(self, config: TRPOConfig, context: Context) -> None:
        super().__init__(config, context)
        # A shared torso belongs to the policy: the value fit must not move it out of the region.
        self._layers = [*self.policy.acting_layers(), self.policy.head]
        self._parameters = trained_parameters(self._layers)
        self._weights = flatten_parameters(self._parameters)
        self.updater = self.make_updater(self.policy.value_parameters())
        self._fisher_products = FisherProducts(self.policy, self._layers, context.compiler)
        self._entropy_coef = config.entropy_coef
        self.past_gradients = PastGradients(config.reuse, self.policy, context)

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        max_kl = scheduled(self.config.max_kl, self.config.max_kl_schedule, progress)
        self._entropy_coef = self.entropy_weight(progress)
        metrics = self._step_policy(batch, rows, max_kl)
        fit = super().learn(batch, rows, progress)
        del fit["loss"], fit["grad_norm"]
        return {**metrics, **fit, "max_kl": max_kl}

    def forward(self, batch: Batch) -> Batch:
        """The value fit runs no actor, so that no term can seem to train it."""
        inputs = batch["observations"], batch.get("hidden_states")
        if not self.components.having("loss"):
            return {"values": self.policy.value(*inputs)}
        return {k: v for k, v in self.policy.outputs(*inputs).items() if k.startswith("value")}

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        """The value fit's."""
        value_loss = (outputs["values"] - batch["returns"]).square()
        return {"loss": value_loss, "value_loss": value_loss}

    def _step_policy(self, batch: Batch, rows: Tensor, max_kl: float) -> Metrics:
        chunks = rows.split(self.layout.chunk_size)
        count = self.pooled_count(rows)

        # At the start the new policy is the old one, so one pass gives it and the gradient.
        old, gradient, sums = [], torch.zeros_like(self._weights), self._weights.new_zeros(3)
        for chunk in chunks:
            distribution = self._distribution(batch, chunk)
            old.append(distribution.detach())
            terms = self._terms(batch, chunk, old[-1], distribution)
            gradient += flatten(
                torch.autograd.grad(terms[0], self._parameters, materialize_grads=True)
            )
            sums += terms.detach()
        gradient = sum_over_ranks(gradient, self.context.comm) / count
        objective, _, entropy = (sum_over_ranks(sums, self.context.comm) / count).tolist()
        skipped = {
            "entropy": entropy,
            "improvement": 0.0,
            "kl": 0.0,
            "step_size": 0.0,
            "skipped": 1,
        }
        if self.config.reuse.gradients:
            gradient, skipped["reused"] = self.past_gradients.mix(
                gradient, self._seen_by_env(batch, rows)
            )
        if gradient.abs().max() < 1e-8:
            return skipped

        sampled = self.layout.subsample(rows, self.config.fisher_stride)
        samples = {
            key: batch[key].index_select(0, sampled) for key in _FISHER_COLUMNS if key in batch
        }
        full_step = self._full_step(samples, gradient, max_kl)

        start = self._weights.clone()
        for halvings in range(self.config.line_search_steps):
            step_size = 0.5**halvings
            self._weights.copy_(start + step_size * full_step)
            new_objective, kl, _ = (self._measure(batch, chunks, old) / count).tolist()
            if kl <= _KL_SLACK * max_kl and objective <= new_objective < float("inf"):
                gain = new_objective - objective
                return skipped | {
                    "improvement": gain,
                    "kl": kl,
                    "step_size": step_size,
                    "skipped": 0,
                }
        self._weights.copy_(start)
        return skipped

    def _seen_by_env(self, batch: Batch, rows: Tensor) -> list[Tensor]:
        envs = len(self.context.env_indices)
        rows = rows[rows // envs % self.config.fisher_stride == 0]
        return [batch["observations"][rows[rows % envs == slot]] for slot in range(envs)]

    def _distribution(self, batch: Batch, rows: Tensor) -> Tensor:
        observations = rows_of(batch["observations"], rows)
        return self.policy.distribution(observations, _optional_rows(batch, "hidden_states", rows))

    def _terms(self, batch: Batch, rows: Tensor, old: Tensor, new: Tensor) -> Tensor:
        """The objective, the KL divergence and the entropy, each summed over `rows`."""
        head, actions = self.policy.head, batch["actions"][rows]
        ratio = (head.log_prob(new, actions) - head.log_prob(old, actions)).exp()
        entropy = head.entropy(new)
        objective = ratio * batch["advantages"][rows] + self._entropy_coef * entropy
        terms = torch.stack([objective, head.kl(old, new), entropy])
        return weighted(terms, _optional_rows(batch, "padding_weights", rows)).sum(1)

    @torch.no_grad()
    def _measure(self, batch: Batch, chunks: tuple[Tensor, ...], old: list[Tensor]) -> Tensor:
        terms = [
            self._terms(batch, rows, before, self._distribution(batch, rows))
            for rows, before in zip(chunks, old, strict=True)
        ]
        return sum_over_ranks(torch.stack(terms).sum(0), self.context.comm)

    def _full_step(self, samples: Batch, gradient: Tensor, max_kl: float) -> Tensor:
        """Along the natural gradient, to where the KL divergence's model reaches its limit."""
        comm, config = self.context.comm, self.config
        ones = self._weights.new_ones(len(samples["observations"]))
        own = weighted(ones, samples.get("padding_weights")).sum(0, keepdim=True)
        count = float(sum_over_ranks(own, comm)) or 1

        def solve(samples: Batch, summing: Callable[[Tensor], Tensor]) -> Tensor:
            fisher = self._fisher_products.over(
                samples, self.layout.chunk_size, config.cg_iterations
            )

            def damped(vector: Tensor) -> Tensor:
                return summing(fisher(vector)).div_(count).add_(vector, alpha=config.damping)

            direction, product = conjugate_gradient(damped, gradient, config.cg_iterations)
            return direction * (2 * max_kl / direction.dot(product)).sqrt()

        if not self._has_users_code and (sharing := core_sharing(comm, self.policy)):
            return by_leaders(sharing, samples, solve, like=gradient)
        return solve(samples, partial(sum_over_ranks, comm=comm))


def _optional_rows(batch: Batch, name: str, rows: Tensor) -> Tensor | None:
    """Of a column that only a recurrent policy's batch has."""
    return batch[name][rows] if name in batch else None
