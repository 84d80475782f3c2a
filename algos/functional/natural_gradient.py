"""Solving with a Fisher matrix that is never formed."""

from collections.abc import Callable

import torch
from torch import Tensor

# A matrix, as the function that multiplies a vector by it.
Product = Callable[[Tensor], Tensor]


def conjugate_gradient(product: Product, target: Tensor, iterations: int) -> tuple[Tensor, Tensor]:
    """An x with Fx ≈ target (Hestenes and Stiefel, 1952), and Fx itself, which comes for free."""
    x, residual, direction = torch.zeros_like(target), target.clone(), target.clone()
    squared = residual.dot(residual)
    for _ in range(iterations):
        transformed = product(direction)
        curvature = direction.dot(transformed)
        if curvature <= 0:
            break
        length = float(squared / curvature)
        x.add_(direction, alpha=length)
        residual.sub_(transformed, alpha=length)
        previous, squared = squared, residual.dot(residual)
        if squared < 1e-10:
            break
        torch.add(residual, direction, alpha=float(squared / previous), out=direction)
    return x, target - residual
