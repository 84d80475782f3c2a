"""Parameters and gradients as single vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor


def flatten_parameters(parameters: Sequence[Tensor]) -> Tensor:
    """Move parameters into one vector, of which they are views from then on."""
    flat = torch.cat([parameter.detach().flatten() for parameter in parameters])
    for parameter, view in zip(parameters, unflatten(flat, parameters), strict=True):
        parameter.data = view
    return flat


def unflatten(flat: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    pieces = flat.split([each.numel() for each in like])
    return [piece.view(each.shape) for piece, each in zip(pieces, like, strict=True)]


def flat_gradient(
    output: Tensor, parameters: Sequence[Tensor], weights: Tensor | None = None, **options: bool
) -> Tensor:
    gradients = torch.autograd.grad(output, parameters, weights, **options)
    return torch.cat([gradient.flatten() for gradient in gradients])
