"""Layers, towers and their initialisation."""

import math

import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn

from ...contracts import Space
from ..config import NetworkConfig
from ..spaces import has_channels_first, image_shape
from .images import FirstConvolution, FlattenImages, ImageInput
from .normalizers import Standardize, StandardizeImages

# (filters, kernel, stride) of each convolution, and the width of the dense layer after them.
_CNNS = {
    "cnn_tiny": ([(8, 8, 4), (16, 4, 2)], 128),
    "cnn_small": ([(16, 8, 4), (32, 4, 2)], 256),
    "cnn_large": ([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512),
}
_ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}


class OneHot(nn.Module):
    def __init__(self, start: int, size: int) -> None:
        super().__init__()
        self.start, self.size = start, size

    def forward(self, values: Tensor) -> Tensor:
        choices = torch.arange(self.start, self.start + self.size, device=values.device)
        return (values[:, None] == choices).float()


class AsVectors(nn.Module):
    """Unlike `nn.Flatten`, this also takes observations that are single numbers."""

    def forward(self, values: Tensor) -> Tensor:
        return values.reshape(values.shape[0], -1)


def uses_cnn(space: Space, config: NetworkConfig) -> bool:
    return config.encoder != "mlp" and image_shape(space) is not None


def make_input(space: Space, config: NetworkConfig, clip: float | None) -> nn.Sequential:
    """From raw observations to what a tower takes."""
    if isinstance(space, Discrete):
        return nn.Sequential(OneHot(int(space.start), int(space.n)))
    shape = space.shape or ()
    if isinstance(space, Box) and uses_cnn(space, config):
        return nn.Sequential(ImageInput(shape, has_channels_first(space)))
    if image_shape(space):
        return nn.Sequential(StandardizeImages(shape), AsVectors())
    bound = [nn.Hardtanh(-clip, clip)] if clip else []
    return nn.Sequential(Standardize(shape), *bound, AsVectors())


def make_tower(space: Space, config: NetworkConfig) -> tuple[nn.Sequential, int]:
    """The hidden layers, and how many features they give."""
    layers: list[nn.Module] = []
    if uses_cnn(space, config) and (shape := image_shape(space)):
        height, width, channels = shape
        convolutions, dense = _CNNS["cnn_small" if config.encoder == "auto" else config.encoder]
        for filters, kernel, stride in convolutions:
            if layers:
                layers += [nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()]
            else:
                layers += [FirstConvolution(channels, filters), nn.ReLU()]
            height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
            channels = filters
        layers += [FlattenImages(), nn.Linear(height * width * channels, dense), nn.ReLU()]
        size = dense
    else:
        size = int(space.n) if isinstance(space, Discrete) else math.prod(space.shape or ())
        for hidden in config.hidden:
            layers += [nn.Linear(size, hidden), _ACTIVATIONS[config.activation]()]
            size = hidden
    gain = math.sqrt(2) if config.init == "orthogonal" else 1.0
    for layer in layers:
        if isinstance(layer, nn.Linear | nn.Conv2d):
            _initialize(layer, config, gain)
    return nn.Sequential(*layers), size


def make_output(features: int, size: int, config: NetworkConfig, gain: float) -> nn.Linear:
    layer = nn.Linear(features, size)
    _initialize(layer, config, gain)
    return layer


@torch.no_grad()
def _initialize(layer: nn.Linear | nn.Conv2d, config: NetworkConfig, gain: float) -> None:
    if config.init == "orthogonal":
        nn.init.orthogonal_(layer.weight, gain)
    else:
        units = layer.weight.normal_().flatten(1)
        units *= gain / units.norm(dim=1, keepdim=True)
    if layer.bias is not None:
        layer.bias.zero_()
