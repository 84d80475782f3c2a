"""Fisher-vector products from one forward pass."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import cast

import torch
from torch import Tensor, nn

from ..backend.flat import flatten, trained_parameters, unflatten
from ..functional.natural_gradient import Product
from ..networks.context import ForwardContext, run
from ..networks.sparse_maps import joined_for

_TangentMap = Callable[[Tensor | None, Iterator[Tensor]], Tensor]


def fisher_product(
    layers: Sequence[nn.Module],
    inputs: Tensor,
    kl: Callable[[Tensor, Tensor], Tensor],
    context: ForwardContext | None = None,
) -> Product:
    """v ↦ Jᵀ H J v: the Hessian, in the layers' parameters, of the summed KL divergence.

    The layers lead from `inputs` to a distribution. J is their Jacobian, and H the divergence's
    Hessian in the distribution. They run forward once, and every product reuses the activations.
    """
    parameters = trained_parameters(layers)
    distribution, tangent_maps = inputs, []
    while layers:
        layer, *layers = joined_for(distribution, layers)
        before, distribution = (
            distribution,
            run([layer], distribution, context or ForwardContext(inputs)),
        )
        if _varies(distribution):
            tangent_maps.append(_tangent_map(layer, before, distribution))
    moved = distribution.detach().requires_grad_()
    (slope,) = torch.autograd.grad(kl(moved.detach(), moved).sum(), moved, create_graph=True)

    def product(vector: Tensor) -> Tensor:
        changes, tangent = iter(unflatten(vector, parameters)), None
        for tangent_map in tangent_maps:
            tangent = tangent_map(tangent, changes)
        assert tangent is not None
        curved = _pull_back([slope], [tangent], [moved])
        return flatten(_pull_back([distribution], curved, parameters))

    return product


def _tangent_map(layer: nn.Module, before: Tensor, after: Tensor) -> _TangentMap:
    """How a layer's output changes with its input, if that changes, and with its parameters."""
    if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
        # The general way below would work out two more products, only to drop them.
        apply = layer._conv_forward if isinstance(layer, nn.Conv2d) else nn.functional.linear

        @torch.no_grad()
        def product_rule(tangent: Tensor | None, changes: Iterator[Tensor]) -> Tensor:
            result: Tensor = apply(before, next(changes), next(changes))
            return result if tangent is None else result.add_(apply(tangent, layer.weight, None))

        return product_rule

    if isinstance(layer, nn.ReLU):
        fires = after.detach().sign()
        return lambda tangent, _: fires * cast(Tensor, tangent)

    # The backward pass Jᵀu is linear in u, so differentiating it by u gives J v.
    own = trained_parameters([layer])
    probe = torch.zeros_like(after, requires_grad=True)
    sources = [before, *own] if _varies(before) else own
    backward = _pull_back([after], [probe], sources, create_graph=True)

    def differentiate(tangent: Tensor | None, changes: Iterator[Tensor]) -> Tensor:
        directions = [*([] if tangent is None else [tangent]), *islice(changes, len(own))]
        return _pull_back(backward, directions, [probe])[0]

    return differentiate


def _varies(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _pull_back(
    outputs: Sequence[Tensor],
    weights: Sequence[Tensor],
    sources: Sequence[Tensor],
    create_graph: bool = False,
) -> tuple[Tensor, ...]:
    # Torch could apply the weights itself, but spends a second on importing SymPy for that.
    total = torch.stack([(a * b).sum() for a, b in zip(outputs, weights, strict=True)]).sum()
    return torch.autograd.grad(
        total, sources, retain_graph=True, create_graph=create_graph, materialize_grads=True
    )
