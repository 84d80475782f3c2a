"""Torsos of hidden layers, output layers, and their initialisation."""

import math
from collections.abc import Sequence

import torch
from torch import nn

from ...contracts import Space, children_of
from ..spaces import grid_shape
from .cnns import CNNS
from .config import Init, NetworkConfig
from .fields import Merge, vector_size
from .images import (
    FirstConvolution,
    FlattenImages,
    FlattenWithCentroids,
    MotionConvolution,
    SecondConvolution,
)
from .inputs import as_read, reshaping, split_fields, uses_cnn
from .noisy import NoisyLinear
from .user_modules import UserModule

# Layers, with the number of features that they give.
Torso = tuple[nn.Sequential, int]
Dense = nn.Linear | NoisyLinear

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "elu": nn.ELU, "silu": nn.SiLU}
ACTOR_GAIN = 0.01  # Of its output layer, so that the first policy is nearly the same in all states.


def make_network(
    space: Space, config: NetworkConfig, outputs: int, gain: float = 1.0
) -> nn.Sequential:
    """A torso and an output layer, from what `make_input` gives to [n, outputs]."""
    torso, features = make_torso(space, config)
    return torso.append(make_output(features, outputs, config, gain))


def make_torso(space: Space, config: NetworkConfig, hidden: Sequence[int] | None = None) -> Torso:
    """A CNN on a plain image, or else the encoder and an MLP, by default of `config.hidden`."""
    if uses_cnn(space, config):
        return _cnn(space, config)
    encoder, size = _encoder(space, config)
    mlp, size = make_mlp(size, config.hidden if hidden is None else hidden, config)
    return nn.Sequential(*encoder, *mlp), size


def make_mlp(size: int, hidden: Sequence[int], config: NetworkConfig) -> Torso:
    layers: list[nn.Module] = []
    for width in hidden:
        norm = [nn.LayerNorm(width)] if config.layer_norm else []
        layers += [_dense(size, width, config), *norm, ACTIVATIONS[config.activation]()]
        size = width
    return _initialized(layers, config.init), size


def make_output(features: int, size: int, config: NetworkConfig, gain: float = 1.0) -> Dense:
    layer = _dense(features, size, config)
    if bound := config.output_init:
        for parameter in (layer.weight, layer.bias):
            nn.init.uniform_(parameter, -bound, bound)
    else:
        _initialize(layer, config.init, gain)
    return layer


def _encoder(space: Space, config: NetworkConfig) -> tuple[list[nn.Module], int]:
    """The layers before an MLP, and the size of the vector that they give."""
    if "encoder" in config.user_modules:
        encoder = UserModule("encoder", config, space)
        return [encoder], encoder.size
    if not children_of(space):
        return _first_layers(space, config), vector_size(as_read(space, config))
    apart, joined = split_fields(space, config)
    torsos = [make_torso(each.space, config, hidden=()) for each in apart]
    size = sum(size for _, size in torsos) + sum(vector_size(each.space) for each in joined)
    branches = [*(torso for torso, _ in torsos), *([nn.Identity()] if joined else [])]
    return [Merge(branches)] if apart else [], size


def _first_layers(space: Space, config: NetworkConfig) -> list[nn.Module]:
    """An input that also feeds a user's network leaves the observation in its own shape."""
    return [reshaping(space, config)] if config.user_modules else []


def _cnn(space: Space, config: NetworkConfig) -> Torso:
    height, width, channels = grid_shape(space) or (0, 0, 0)
    cnn = CNNS["cnn_small" if config.encoder == "auto" else str(config.encoder)]
    first = MotionConvolution if cnn.reads_motion else FirstConvolution
    layers, quicker = _first_layers(space, config), {(8, 4): first, (4, 2): SecondConvolution}
    for filters, kernel, stride in cnn.convolutions:
        if special := quicker.get((kernel, stride)):
            layers += [special(channels, filters), nn.ReLU()]
        else:
            layers += [nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()]
        height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
        channels = filters
    layers.append(FlattenWithCentroids(height, width) if cnn.centroids else FlattenImages())
    layers.append(_dense((height * width + 2 * cnn.centroids) * channels, cnn.dense, config))
    layers += [nn.LayerNorm(cnn.dense), nn.ReLU()] if cnn.layer_norm else [nn.ReLU()]
    return _initialized(layers, "orthogonal" if config.init == "torch" else config.init), cnn.dense


def _dense(inputs: int, outputs: int, config: NetworkConfig) -> Dense:
    return NoisyLinear(inputs, outputs) if config.noisy else nn.Linear(inputs, outputs)


def _initialized(hidden_layers: list[nn.Module], init: Init) -> nn.Sequential:
    for layer in hidden_layers:
        _initialize(layer, init, gain=math.sqrt(2) if init == "orthogonal" else 1.0)
    return nn.Sequential(*hidden_layers)


@torch.no_grad()
def _initialize(layer: nn.Module, init: Init, gain: float) -> None:
    if init == "torch" or not isinstance(layer, nn.Linear | nn.Conv2d):
        return
    if init == "orthogonal":
        nn.init.orthogonal_(layer.weight, gain)
    else:
        units = layer.weight.normal_().flatten(1)
        units *= gain / units.norm(dim=1, keepdim=True)
    if layer.bias is not None:
        layer.bias.zero_()
