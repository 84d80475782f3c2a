"""From raw observations to what a torso takes, and the running statistics on the way."""

from collections.abc import Iterator
from typing import Any

from gymnasium.spaces import Box, Discrete, MultiDiscrete
from torch import Tensor, nn

from ...contracts import Communicator, Space, children_of
from ..spaces import (
    channels_first,
    grid_shape,
    holds_bytes,
    holds_flags,
    image_shape,
    visible_parts,
)
from .config import NetworkConfig
from .fields import Branches, Concatenate, Field, OneHot, OneHots, vector_size
from .images import AsGrid, ImageInput
from .normalizers import Standardize, StandardizeImages
from .standardizers import StandardizeAmounts, StandardizeChannels

_MOST_ONE_HOTS = 4096


class AsVectors(nn.Module):
    """Unlike `nn.Flatten`, this also takes observations that are single numbers."""

    def forward(self, values: Tensor) -> Tensor:
        return values.reshape(values.shape[0], -1)


class AsFloats(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.float()


def as_read(space: Space, config: NetworkConfig) -> Space:
    """The space of a part as the networks take it: choices that are read as numbers are a `Box`."""
    if not isinstance(space, MultiDiscrete):
        return space
    is_one_hot = config.reading == "by_kind" and space.nvec.sum() <= _MOST_ONE_HOTS
    if is_one_hot and not config.user_modules:
        return space
    return Box(space.start, space.start + space.nvec - 1)


def is_image(space: Space, config: NetworkConfig) -> bool:
    return bool(image_shape(space)) if config.reading == "by_kind" else holds_bytes(space)


def uses_cnn(space: Space, config: NetworkConfig) -> bool:
    if config.encoder == "mlp" or "encoder" in config.user_modules:
        return False
    return bool(grid_shape(space)) if config.encoder == "cnn_grid" else is_image(space, config)


def input_fields(space: Space, config: NetworkConfig) -> list[Field]:
    """The parts of a `Dict` or a `Tuple` that networks read."""
    fields = [Field(space, path) for path in visible_parts(space, config.unhidden)]
    for each in fields:
        each.space = as_read(each.space, config)
        if "/".join(each.path) in config.numeric and isinstance(part := each.space, Discrete):
            each.space = Box(int(part.start), int(part.start + part.n - 1), ())
    return fields


def split_fields(space: Space, config: NetworkConfig) -> tuple[list[Field], list[Field]]:
    """The parts that stay apart, and those that are joined into one vector.

    A CNN's image stays apart. A user's module is given every part apart, in its own shape.
    """
    fields = input_fields(space, config)
    apart = [each for each in fields if config.user_modules or uses_cnn(each.space, config)]
    return apart, [each for each in fields if each not in apart]


def make_input(space: Space, config: NetworkConfig, clip: float | None) -> nn.Sequential:
    """Layers with no weights that standardise observations. Parts that stay apart give a list.

    `clip` is None where their statistics will not be updated.
    """
    bound = [nn.Hardtanh(-clip, clip)] if clip else []
    if children_of(space):
        apart, joined = split_fields(space, config)
        branches = [nn.Sequential(each, *make_input(each.space, config, clip)) for each in apart]
        if joined:
            vector = Concatenate(joined)
            branches.append(nn.Sequential(vector, _standardizer(joined, config), *bound))
        return nn.Sequential(Branches(branches)) if apart else branches[0]
    if isinstance(space, Discrete):
        return nn.Sequential(OneHot(int(space.start), int(space.n)))
    if isinstance(space := as_read(space, config), MultiDiscrete):
        return nn.Sequential(OneHots(space))
    shape = space.shape or ()
    layers: list[nn.Module]
    if _stays(space, config):
        layers = [AsFloats()]
    elif not is_image(space, config):
        layers = [Standardize(shape), *bound]
    elif not holds_bytes(space):
        layers = [StandardizeChannels(space, will_update=clip is not None)]
    elif uses_cnn(space, config) and config.encoder != "cnn_grid" and not config.user_modules:
        return nn.Sequential(ImageInput(shape, channels_first(space)))
    else:
        layers = [StandardizeImages(shape)]
    return nn.Sequential(*layers, *([] if config.user_modules else [reshaping(space, config)]))


def _stays(space: Space, config: NetworkConfig) -> bool:
    return config.reading == "by_kind" and holds_flags(space)


def _standardizer(fields: list[Field], config: NetworkConfig) -> Standardize:
    flags = [_stays(each.space, config) for each in fields for _ in range(vector_size(each.space))]
    return StandardizeAmounts(flags) if any(flags) else Standardize((len(flags),))


def reshaping(space: Space, config: NetworkConfig) -> nn.Module:
    """From an observation's own shape to the one that a built-in torso takes."""
    return AsGrid(channels_first(space)) if uses_cnn(space, config) else AsVectors()


def reads(layers: nn.Module, path: tuple[str, ...]) -> bool:
    """Whether some layers read a part of the observation, named as in `parts_of`."""
    return not path or any(isinstance(m, Field) and m.path == path for m in layers.modules())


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


def update_normalizers(
    layers: nn.Module, observations: Tensor, comm: Communicator, smallest_std: float | None = 0.1
) -> None:
    """Add all ranks' raw observations to the running statistics of an input's layers."""
    for normalizer, samples in normalizers(layers, observations):
        normalizer.update(samples, comm, smallest_std)
