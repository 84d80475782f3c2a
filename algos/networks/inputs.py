"""From raw observations to what a tower takes, and the statistics on the way."""

from collections.abc import Iterator
from typing import Any

from gymnasium.spaces import Box, Dict, Discrete
from torch import Tensor, nn

from ...contracts import MASK, Space
from ..spaces import channels_first, grid_shape, image_shape, shown_parts
from .config import NetworkConfig
from .fields import Branches, Concatenate, Field, OneHot
from .images import AsGrid, ImageInput
from .normalizers import Standardize, StandardizeImages


class AsVectors(nn.Module):
    """Unlike `nn.Flatten`, this also takes observations that are single numbers."""

    def forward(self, values: Tensor) -> Tensor:
        return values.reshape(values.shape[0], -1)


def uses_cnn(space: Space, config: NetworkConfig) -> bool:
    if config.encoder == "mlp" or config.has_own_encoder:
        return False
    return (grid_shape if config.encoder == "cnn_grid" else image_shape)(space) is not None


def split_parts(space: Dict, config: NetworkConfig) -> tuple[list[Field], list[Field]]:
    """The parts for a CNN each, and the others. The mask is no input, and nor is a `_part`."""
    shown = [path for path in shown_parts(space, config.unhidden) if path != (MASK,)]
    fields = [Field(space, path) for path in shown]
    images = [each for each in fields if uses_cnn(each.space, config)]
    return images, [each for each in fields if each not in images]


def make_input(space: Space, config: NetworkConfig, clip: float | None) -> nn.Sequential:
    bound = [nn.Hardtanh(-clip, clip)] if clip else []
    if isinstance(space, Dict):
        images, others = split_parts(space, config)
        if config.has_own_encoder:
            images, others = others, []
        branches = [nn.Sequential(each, *make_input(each.space, config, clip)) for each in images]
        if others:
            vector = Concatenate(others)
            branches.append(nn.Sequential(vector, Standardize((vector.size,)), *bound))
        return nn.Sequential(Branches(branches)) if images else branches[0]
    if isinstance(space, Discrete):
        return nn.Sequential(OneHot(int(space.start), int(space.n)))
    shape = space.shape or ()
    layers = [StandardizeImages(shape)] if image_shape(space) else [Standardize(shape), *bound]
    if isinstance(space, Box) and uses_cnn(space, config):
        if config.encoder == "cnn_grid":
            return nn.Sequential(*layers, AsGrid(channels_first(space)))
        return nn.Sequential(ImageInput(shape, channels_first(space)))
    return nn.Sequential(*layers, *([] if config.has_own_encoder else [AsVectors()]))


def normalizers(layers: nn.Module, value: Any) -> Iterator[tuple[Standardize, Tensor]]:
    """Each normaliser in an input's layers, with what it would be given of some observations."""
    for layer in layers.children():
        if isinstance(layer, Standardize):
            yield layer, value
            return
        if isinstance(layer, Branches):
            for branch in layer:
                yield from normalizers(branch, value)
            return
        value = layer(value)
