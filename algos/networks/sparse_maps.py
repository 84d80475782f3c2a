"""Carries an image's few differences from the background on through the second convolution.

After the first convolution and its ReLU, most pixels are still those of the background. So the
second is again that of the background, plus that of the pixels which differ.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .images import FirstConvolution, SecondConvolution, SparseImages

_FEWEST_FILTERS = 16  # With fewer, picking the pixels takes as long as it saves.
_MOST_CHANGED = 0.3


def through_two_convolutions(images: SparseImages, layers: Sequence[nn.Module]) -> Tensor | None:
    """What three layers give, or None if they are others or the plain way is as quick."""
    if [*map(type, layers[1:])] != [nn.ReLU, SecondConvolution]:
        return None
    first, _, second = layers
    assert isinstance(first, FirstConvolution) and isinstance(second, SecondConvolution)
    # A hook, such as K-FAC's, wants its layer's whole output.
    if first.out_channels < _FEWEST_FILTERS or any(each._forward_hooks for each in layers):
        return None
    shape = (images.count, *images.patches.shape[:2])
    is_changed = np.zeros(np.prod(shape), bool)
    is_changed[images.targets.numpy()] = True
    if len(changed := np.flatnonzero(is_changed)) > _MOST_CHANGED * is_changed.size:
        return None

    # At a stride of 2, a pixel meets one of four sets of weights, by its row's and column's parity.
    _, row, column = np.unravel_index(changed, shape)
    parities = (row % 2 * 2 + column % 2).astype(np.uint8)
    changed = changed[parities.argsort(kind="stable")]
    places = np.empty(is_changed.size, np.int64)
    places[changed] = np.arange(len(changed))
    image, row, column = np.unravel_index(changed, shape)

    background, additions = first.parts_of(images, first.weight, first.bias)
    usual = background.flatten(0, 1).index_select(0, torch.from_numpy(row * shape[2] + column))
    found = usual.index_add(0, torch.from_numpy(places)[images.targets], additions)
    groups = (found.relu() - usual.relu()).split(np.bincount(parities, minlength=4).tolist())

    scene = second(background.relu().permute(2, 0, 1)[None])[0].permute(1, 2, 0)
    height, width, filters = scene.shape
    quarters = second.weight.view(filters, -1, 2, 2, 2, 2).permute(3, 5, 1, 2, 4, 0)
    weights = quarters.reshape(4, -1, 4 * filters)
    additions = torch.cat([group @ each for group, each in zip(groups, weights, strict=True)])
    ys, xs = row[:, None] // 2 - [0, 0, 1, 1], column[:, None] // 2 - [0, 1, 0, 1]
    inside = (ys >= 0) & (ys < height) & (xs >= 0) & (xs < width)
    # What falls outside goes to a spare image.
    targets = np.where(inside, (image[:, None] * height + ys) * width + xs, -1).ravel()
    pixels: Tensor = scene.reshape(-1, filters).repeat(images.count + 1, 1)
    pixels.index_add_(0, torch.from_numpy(targets % len(pixels)), additions.view(-1, filters))
    return pixels.view(-1, *scene.shape)[:-1].permute(0, 3, 1, 2)
