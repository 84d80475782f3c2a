"""Carries an image's few differences from the background on through the second convolution.

After the first convolution and its ReLU, most pixels are still those of the background. So the
second is again that of the background, plus that of the 2×2 blocks which differ.
"""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array
from ..backend.sparse_loops import add_rows_, take_rows
from .images import (
    NOWHERE,
    FirstConvolution,
    SecondConvolution,
    SparseImages,
    convolved,
    fed_by,
    over_images,
)

_MOST_CHANGED = 0.5
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def joined_for(value: object, layers: Sequence[nn.Module]) -> list[nn.Module]:
    """The layers that `value` is about to enter, with the first three as one where that pays."""
    if not isinstance(value, SparseImages):
        return list(layers)
    suits = [*map(type, layers[1:3])] == [nn.ReLU, SecondConvolution]
    # A hook, such as K-FAC's, runs only when its own layer is called.
    if not suits or any(getattr(each, name) for each in layers[:3] for name in _HOOKS):
        return list(layers)
    return [BothConvolutions(*layers[:3]), *layers[3:]]


class BothConvolutions(nn.Sequential):
    def forward(self, images: SparseImages) -> Tensor:
        first, _, second = self
        assert isinstance(first, FirstConvolution) and isinstance(second, SecondConvolution)
        height, width = (size - 1 for size in images.background.shape[:2])
        rows, columns = height // 2, width // 2
        size, channels, filters = rows * columns, second.in_channels, second.out_channels
        targets = over_images(_by_blocks(height, width), images.blocks, 4 * size)
        # Each target's block and its corner there. All that lies outside is block −1.
        blocks, corners = np.maximum(targets >> 2, -1), targets & 3
        is_changed = np.zeros(images.count * size + 1, bool)
        is_changed[blocks] = True
        if len(changed := np.flatnonzero(is_changed[:-1])) > _MOST_CHANGED * len(is_changed):
            maps: Tensor = second(first(images).relu())
            return maps
        places = np.full(len(is_changed), -1)
        places[changed] = np.arange(len(changed))

        background, additions = first.parts_of(images, first.weight, first.bias)
        scene = background[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2, channels)
        scene = scene.transpose(1, 2).flatten(2)
        own, shape = torch.from_numpy(changed % size), (len(changed), 4 * channels)
        pixels = take_rows(scene, own, shape)
        add_rows_(pixels, torch.from_numpy(4 * places[blocks] + corners), additions)
        differences = take_rows(-(usual := scene.relu()), own, shape).add_(pixels.relu_())

        quarters = second.weight.view(filters, channels, 2, 2, 2, 2).permute(3, 5, 1, 2, 4, 0)
        quarters = quarters.reshape(4 * channels, 4 * filters)
        maps = convolved(usual, quarters, second.bias).expand(images.count, -1, -1, -1).clone()
        targets = over_images(fed_by(rows, columns), changed, (rows - 1) * (columns - 1))
        add_rows_(maps, torch.from_numpy(targets), differences @ quarters)
        return maps.permute(0, 3, 1, 2)


@functools.cache
def _by_blocks(height: int, width: int) -> Array:
    """`fed_by`, with the pixels counted block by block. An odd row or column is not read."""
    fed = fed_by(height + 1, width + 1)
    y, x = np.divmod(fed, width)
    is_read = (fed >= 0) & (y < height // 2 * 2) & (x < width // 2 * 2)
    return np.where(is_read, 4 * (y // 2 * (width // 2) + x // 2) + y % 2 * 2 + x % 2, NOWHERE)
