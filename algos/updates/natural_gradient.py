"""Solving with a Fisher matrix that is never formed."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .flat import flat_gradient

Product = Callable[[Tensor], Tensor]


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
    distribution: Tensor, kl: Callable[[Tensor, Tensor], Tensor], parameters: Sequence[Tensor]
) -> Product:
    """v ↦ Jᵀ H J v, the Hessian of the summed KL divergence from the present `distribution`.

    J is the Jacobian of the distribution's parameters, and H the divergence's Hessian in them.
    The network runs forward once: every product reuses its activations.
    """
    # Jᵀu is linear in u, so differentiating it by u gives J v.
    probe = torch.zeros_like(distribution, requires_grad=True)
    transposed = flat_gradient(distribution, parameters, probe, create_graph=True)
    moved = distribution.detach().requires_grad_()
    (slope,) = torch.autograd.grad(kl(moved.detach(), moved).sum(), moved, create_graph=True)

    def product(vector: Tensor) -> Tensor:
        (tangent,) = torch.autograd.grad(transposed, probe, vector, retain_graph=True)
        (curved,) = torch.autograd.grad(slope, moved, tangent, retain_graph=True)
        return flat_gradient(distribution, parameters, curved, retain_graph=True)

    return product
