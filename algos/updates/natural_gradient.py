"""Solving with a Fisher matrix that is never formed."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor, nn

from .flat import flat_gradient, unflatten

Product = Callable[[Tensor], Tensor]
_TangentMap = Callable[[Tensor | None, Iterator[Tensor]], Tensor]


def conjugate_gradient(product: Product, target: Tensor, iterations: int) -> tuple[Tensor, Tensor]:
    """An x with product(x) ≈ target, and product(x) itself, which comes for free."""
    x, residual, direction = torch.zeros_like(target), target.clone(), target.clone()
    squared = residual.dot(residual)
    for _ in range(iterations):
        image = product(direction)
        curvature = direction.dot(image)
        if curvature <= 0:
            break
        x += squared / curvature * direction
        residual -= squared / curvature * image
        previous, squared = squared, residual.dot(residual)
        if squared < 1e-10:
            break
        direction = residual + squared / previous * direction
    return x, target - residual


def fisher_product(
    layers: Sequence[nn.Module], inputs: Tensor, kl: Callable[[Tensor, Tensor], Tensor]
) -> Product:
    """v ↦ Jᵀ H J v: the Hessian, in the layers' parameters, of the summed KL divergence.

    The layers lead from `inputs` to a distribution. J is their Jacobian, and H the divergence's
    Hessian in the distribution. They run forward once, and every product reuses the activations.
    """
    parameters = [parameter for layer in layers for parameter in layer.parameters()]
    distribution, tangent_maps = inputs, []
    for layer in layers:
        before, distribution = distribution, layer(distribution)
        if distribution.requires_grad:
            tangent_maps.append(_tangent_map(layer, before, distribution))
    moved = distribution.detach().requires_grad_()
    (slope,) = torch.autograd.grad(kl(moved.detach(), moved).sum(), moved, create_graph=True)

    def product(vector: Tensor) -> Tensor:
        changes, tangent = iter(unflatten(vector, parameters)), None
        for tangent_map in tangent_maps:
            tangent = tangent_map(tangent, changes)
        (curved,) = torch.autograd.grad(slope, moved, tangent, retain_graph=True)
        return flat_gradient(distribution, parameters, curved, retain_graph=True)

    return product


def _tangent_map(layer: nn.Module, before: Tensor, after: Tensor) -> _TangentMap:
    """How a layer's output changes with its input, if that changes, and with its parameters."""
    if type(layer) is nn.Conv2d and layer.bias is not None:
        # The general way below would work out two more convolutions, only to drop them.
        images, weight = before.detach(), layer.weight.detach()

        def convolve(tangent: Tensor | None, changes: Iterator[Tensor]) -> Tensor:
            result = layer._conv_forward(images, next(changes), next(changes))
            return (
                result
                if tangent is None
                else result.add_(layer._conv_forward(tangent, weight, None))
            )

        return convolve

    # The backward pass Jᵀu is linear in u, so differentiating it by u gives J v.
    own = list(layer.parameters())
    probe = torch.zeros_like(after, requires_grad=True)
    sources = [before, *own] if before.requires_grad else own
    backward = torch.autograd.grad(after, sources, probe, create_graph=True)

    def differentiate(tangent: Tensor | None, changes: Iterator[Tensor]) -> Tensor:
        directions = [*([] if tangent is None else [tangent]), *islice(changes, len(own))]
        return torch.autograd.grad(backward, probe, directions, retain_graph=True)[0]

    return differentiate
