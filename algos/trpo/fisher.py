"""Products with the Fisher matrix of the policy, on some samples."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..backend.compiler import Compiler, Stage
from ..backend.flat import flatten, trained_parameters
from ..backend.updater import Batch, adapts_to_data
from ..functional.natural_gradient import Product
from ..functional.padding import weighted
from ..networks.actor_critic import ActorCritic
from .fisher_vector_product import fisher_product


class FisherProducts:
    """Eager products share one forward pass. A compiled one repeats it, and is still quicker."""

    def __init__(
        self, policy: ActorCritic, layers: Sequence[nn.Module], compiler: Compiler
    ) -> None:
        self._policy, self._layers, self._compiler = policy, layers, compiler
        self._compiles = compiler.enabled and not adapts_to_data(policy)
        self._vector = flatten(trained_parameters(layers))
        self._product = torch.empty_like(self._vector)
        self._stages: dict[tuple[int, int], tuple[Batch, Stage]] = {}

    def over(self, samples: Batch, chunk_size: int, calls: int) -> Product:
        """The sum over the samples. It holds until the next call."""
        products = [
            self._over_chunk({k: v[at : at + chunk_size] for k, v in samples.items()}, at, calls)
            for at in range(0, len(samples["observations"]), chunk_size)
        ]

        def summed(vector: Tensor) -> Tensor:
            parts = [product(vector) for product in products] or [torch.zeros_like(vector)]
            return functools.reduce(Tensor.add_, parts)

        return summed

    def _over_chunk(self, samples: Batch, start: int, calls: int) -> Product:
        if not self._compiles:
            return self._eager(samples)
        samples = samples if "padding_weights" in samples else _padded(samples)
        if (key := (start, len(samples["padding_weights"]))) not in self._stages:
            own = {name: each.clone() for name, each in samples.items()}
            stage = Stage(
                lambda: self._product.copy_(self._eager(own)(self._vector)), self._compiler
            )
            self._stages[key] = own, stage
        own, stage = self._stages[key]
        for name, column in samples.items():
            own[name].copy_(column)
        stage.begin(calls)

        def product(vector: Tensor) -> Tensor:
            self._vector.copy_(vector)
            stage()
            return self._product.clone()

        return product

    def _eager(self, samples: Batch) -> Product:
        def kl(old: Tensor, new: Tensor) -> Tensor:
            return weighted(self._policy.head.kl(old, new), samples.get("padding_weights"))

        context = self._policy.forward_context(
            samples["observations"], samples.get("hidden_states")
        )
        return fisher_product(self._layers, context.observations, kl, context)


def _padded(samples: Batch) -> Batch:
    """The samples' number varies with autoreset steps. Rounded up, it seldom does."""
    observations = samples["observations"]
    count, unit = len(observations), 2 ** max(len(observations).bit_length() - 3, 4)
    rows = torch.arange(-(-count // unit) * unit, device=observations.device)
    return {"observations": observations[rows % count], "padding_weights": (rows < count).float()}
