"""TRPO (Schulman et al., 2015, "Trust Region Policy Optimization")."""

import functools
from collections.abc import Mapping

import torch
from torch import Tensor

from ...contracts import Metrics, State
from ..algorithm import Context
from ..backend.flat import flatten, flatten_parameters, trained_parameters
from ..backend.transfer import sum_over_ranks
from ..backend.updater import Batch
from ..config import scheduled
from ..functional.natural_gradient import Product, conjugate_gradient
from ..functional.padding import counted, counted_means
from ..networks.actor_critic import ActorCritic
from ..on_policy import OnPolicy
from .config import TRPOConfig
from .fisher import FisherProducts
from .past_gradients import PastGradients

_KL_SLACK = 1.5  # The quadratic model of the KL divergence may be off by this factor.
_FISHER_COLUMNS = ("observations", "memory", "counts")
_VALUE_COLUMNS = (*_FISHER_COLUMNS, "returns")


def value_loss(policy: ActorCritic, batch: Batch, settings: Batch) -> Batch:
    values = policy.value(batch["observations"], batch.get("memory"))
    return counted_means({"loss": (values - batch["returns"]).square()}, batch)


class TRPO(OnPolicy):
    Config = TRPOConfig
    config: TRPOConfig

    def __init__(self, config: TRPOConfig, context: Context) -> None:
        super().__init__(config, context)
        # A shared tower belongs to the policy: the value fit must not move it out of the region.
        self._layers = [*self.policy.acting_layers(), self.policy.head]
        self._parameters = trained_parameters(self._layers)
        self._weights = flatten_parameters(self._parameters)
        self.updater = self.make_updater(self.policy.value_parameters(), value_loss)
        self._fisher_products = FisherProducts(self.policy, self._layers, context.compiler)
        self._past = PastGradients(config.reuse, self.policy, context)
        self._stored_past: State = {}

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        max_kl = scheduled(self.config.max_kl, self.config.max_kl_schedule, progress)
        metrics = self._step_policy(batch, rows, max_kl)
        fit = self.run_epochs({k: batch[k] for k in _VALUE_COLUMNS if k in batch}, rows, progress)
        return {**metrics, "value_loss": fit["loss"], "lr": fit["lr"], "max_kl": max_kl}

    def _step_policy(self, batch: Batch, rows: Tensor, max_kl: float) -> Metrics:
        chunks = rows.split(self.chunk_size)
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
            gradient, skipped["reused"] = self._past.mix(gradient, self._seen_by_env(batch, rows))
        if gradient.abs().max() < 1e-8:
            return skipped

        fisher = self._fisher(batch, self.thinned(rows, self.config.fisher_stride))
        direction, image = conjugate_gradient(fisher, gradient, self.config.cg_iterations)
        full_step = direction * (2 * max_kl / direction.dot(image)).sqrt()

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
        return self.policy.distribution(*_inputs(batch, rows))

    def _terms(self, batch: Batch, rows: Tensor, old: Tensor, new: Tensor) -> Tensor:
        """The objective, the KL divergence and the entropy, each summed over `rows`."""
        head, actions = self.policy.head, batch["actions"][rows]
        ratio = (head.log_prob(new, actions) - head.log_prob(old, actions)).exp()
        entropy = head.entropy(new)
        objective = ratio * batch["advantages"][rows] + self.config.entropy_coef * entropy
        terms = torch.stack([objective, head.kl(old, new), entropy])
        return counted(terms, _counts(batch, rows)).sum(1)

    @torch.no_grad()
    def _measure(self, batch: Batch, chunks: tuple[Tensor, ...], old: list[Tensor]) -> Tensor:
        terms = [
            self._terms(batch, rows, before, self._distribution(batch, rows))
            for rows, before in zip(chunks, old, strict=True)
        ]
        return sum_over_ranks(torch.stack(terms).sum(0), self.context.comm)

    def _fisher(self, batch: Batch, rows: Tensor) -> Product:
        comm, products = self.context.comm, []
        own = counted(self._weights.new_ones(len(rows)), _counts(batch, rows)).sum(0, keepdim=True)
        count = float(sum_over_ranks(own, comm)) or 1
        for number, chunk in enumerate(rows.split(self.chunk_size) if len(rows) else ()):
            samples = {key: batch[key][chunk] for key in _FISHER_COLUMNS if key in batch}
            products.append(self._fisher_products.over(samples, number, self.config.cg_iterations))

        def damped(vector: Tensor) -> Tensor:
            images = [product(vector) for product in products] or [torch.zeros_like(vector)]
            total = sum_over_ranks(functools.reduce(Tensor.add_, images), comm)
            return total.div_(count).add_(vector, alpha=self.config.damping)

        return damped

    def state_dict(self) -> State:
        return super().state_dict() | {"past": self._past.state_dict()}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._stored_past = state["past"]

    def env_states(self) -> dict[int, State]:
        states = enumerate(super().env_states().items())
        return {index: own | {"past": self._past.env_state(slot)} for slot, (index, own) in states}

    def load_env_states(self, states: Mapping[int, State]) -> None:
        super().load_env_states(states)
        self._past.load(self._stored_past, {i: each["past"] for i, each in states.items()})


def _counts(batch: Batch, rows: Tensor) -> Batch:
    return {"counts": batch["counts"][rows]} if "counts" in batch else {}


def _inputs(batch: Batch, rows: Tensor) -> tuple[Tensor, Tensor | None]:
    memory = batch["memory"][rows] if "memory" in batch else None
    return batch["observations"].index_select(0, rows), memory
