"""Towers of hidden layers, and their initialisation."""

import math

import torch
from gymnasium.spaces import Dict
from torch import nn

from ...contracts import Space
from ..spaces import grid_shape
from .config import NetworkConfig
from .fields import Merge, vector_size
from .images import FirstConvolution, FlattenImages, SecondConvolution
from .inputs import split_parts, uses_cnn
from .noisy import NoisyLinear
from .user_modules import OwnEncoder

# (filters, kernel, stride) of each convolution, and the width of the dense layer after them.
_CNNS = {
    "cnn_tiny": ([(8, 8, 4), (16, 4, 2)], 128),
    "cnn_small": ([(16, 8, 4), (32, 4, 2)], 256),
    "cnn_large": ([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512),
    "cnn_grid": ([(16, 2, 1), (32, 2, 1), (64, 2, 1)], 64),
}
_CONVOLUTIONS = {(8, 4): FirstConvolution, (4, 2): SecondConvolution}
ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "elu": nn.ELU, "silu": nn.SiLU}


def make_torso(space: Space, config: NetworkConfig) -> tuple[nn.Sequential, int]:
    """The hidden layers, and how many features they give."""
    if uses_cnn(space, config):
        layers, size = _cnn(space, config)
    else:
        layers, size = _encoder(space, config)
        for hidden in config.hidden:
            layers += [_dense(size, hidden, config), ACTIVATIONS[config.activation]()]
            size = hidden
    gain = math.sqrt(2) if config.init == "orthogonal" else 1.0
    for layer in layers:
        _initialize(layer, config, gain)
    return nn.Sequential(*layers), size


def make_output(features: int, size: int, config: NetworkConfig, gain: float) -> nn.Module:
    layer = _dense(features, size, config)
    _initialize(layer, config, gain)
    return layer


def _encoder(space: Space, config: NetworkConfig) -> tuple[list[nn.Module], int]:
    """What comes before an MLP."""
    if config.has_own_encoder:
        own = OwnEncoder(space, config)
        return [own], own.size
    if not isinstance(space, Dict):
        return [], vector_size(space)
    images, others = split_parts(space, config)
    towers = [make_torso(each.space, config) for each in images]
    size = sum(size for _, size in towers) + sum(vector_size(each.space) for each in others)
    branches = [*(tower for tower, _ in towers), *([nn.Identity()] if others else [])]
    return [Merge(branches)] if images else [], size


def _cnn(space: Space, config: NetworkConfig) -> tuple[list[nn.Module], int]:
    height, width, channels = grid_shape(space) or (0, 0, 0)
    convolutions, dense = _CNNS["cnn_small" if config.encoder == "auto" else str(config.encoder)]
    layers: list[nn.Module] = []
    for filters, kernel, stride in convolutions:
        if special := _CONVOLUTIONS.get((kernel, stride)):
            layers += [special(channels, filters), nn.ReLU()]
        else:
            layers += [nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()]
        height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
        channels = filters
    layers += [FlattenImages(), _dense(height * width * channels, dense, config), nn.ReLU()]
    return layers, dense


def _dense(inputs: int, outputs: int, config: NetworkConfig) -> nn.Module:
    return NoisyLinear(inputs, outputs) if config.noisy else nn.Linear(inputs, outputs)


@torch.no_grad()
def _initialize(layer: nn.Module, config: NetworkConfig, gain: float) -> None:
    if not isinstance(layer, nn.Linear | nn.Conv2d):
        return
    if config.init == "orthogonal":
        nn.init.orthogonal_(layer.weight, gain)
    else:
        units = layer.weight.normal_().flatten(1)
        units *= gain / units.norm(dim=1, keepdim=True)
    if layer.bias is not None:
        layer.bias.zero_()
