"""Parameters and gradients as single vectors."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn


def trained_parameters(layers: Iterable[nn.Module]) -> list[Tensor]:
    return [each for layer in layers for each in layer.parameters() if each.requires_grad]


def flatten_parameters(parameters: Sequence[Tensor]) -> Tensor:
    """Move parameters into one vector, of which they are views from then on."""
    flat = flatten(parameters)
    for parameter, view in zip(parameters, unflatten(flat, parameters), strict=True):
        parameter.data = view
    return flat


def unflatten(flat: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    pieces = flat.split([each.numel() for each in like])
    return [piece.view(each.shape) for piece, each in zip(pieces, like, strict=True)]


def flatten(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.detach().flatten() for each in tensors])
