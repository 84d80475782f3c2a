"""How images enter a CNN.

The frames of a game or a simulator mostly show one background. A convolution is linear, so its
result is that of the background, worked out once, plus that of the few blocks in which a frame
differs from it. The sum is the usual one within rounding, and most pixels never become floats.
"""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array
from ..backend.sparse_loops import add_rows_, differing_blocks
from .normalizers import StandardizeImages

NOWHERE = -(2**60)  # An index that stays negative, whichever image it is moved to.
_BLOCK = 4  # The first convolution's stride, and half of its kernel.
_FEWEST_SPARSE = 16
_FEW_CHANNELS = 8
_MOST_CHANGED = 0.3  # Beyond this share of the blocks, the plain convolution is quicker.
_STILL = 0.25  # The weight of the last frame itself, beside the differences between frames.


@dataclass(frozen=True)
class SparseImages:
    count: int
    # All blocks of the background, standardised, by row and column.
    background: Tensor
    # The blocks that differ from the background, counted on through the images.
    blocks: Array
    # A row for each, which is yet to be multiplied by the scale.
    differences: Tensor
    scale: Tensor


class ImageInput(StandardizeImages):
    """Standardises images, with channels last in memory, where convolution is quickest."""

    def __init__(self, shape: tuple[int, ...], channels_first: bool) -> None:
        super().__init__(shape)
        self.channels_first = channels_first
        # Whether the work depends on the pixels' values, which a compiler cannot follow.
        self.data_dependent = not channels_first and shape[0] % _BLOCK == shape[1] % _BLOCK == 0

    def forward(self, images: Tensor) -> Tensor | SparseImages:  # type: ignore[override]
        if self.data_dependent and not torch.compiler.is_compiling():
            suits = images.is_cpu and images.dtype == torch.uint8 and len(images) >= _FEWEST_SPARSE
            if suits and (sparse := self._sparse(images.contiguous().numpy())):
                return sparse
        return self._dense(images)

    def _dense(self, images: Tensor) -> Tensor:
        return _channels_second(super().forward(images), self.channels_first)

    def _sparse(self, images: Array) -> SparseImages | None:
        one, two, three = images[0], images[len(images) // 2], images[-1]
        median = np.maximum(np.minimum(one, two), np.minimum(np.maximum(one, two), three))
        most = int(_MOST_CHANGED * np.prod(images.shape[:3]) / _BLOCK**2)
        if not (found := differing_blocks(images, median, most)):
            return None
        rows, columns = (size // _BLOCK for size in median.shape[:2])
        scene = super().forward(torch.from_numpy(median)).view(rows, _BLOCK, columns, -1)
        background, scale = scene.transpose(1, 2).flatten(2), self.scale.view(-1)[0]
        return SparseImages(len(images), background, found[0], torch.from_numpy(found[1]), scale)


@functools.cache
def fed_by(rows: int, columns: int) -> Array:
    """For each block of a grid, the four output pixels of a kernel that is two blocks wide."""
    row, column = np.divmod(np.arange(rows * columns)[:, None], columns)
    ys, xs = row - [0, 0, 1, 1], column - [0, 1, 0, 1]
    inside = (ys >= 0) & (ys < rows - 1) & (xs >= 0) & (xs < columns - 1)
    return np.where(inside, ys * (columns - 1) + xs, NOWHERE)


def convolved(blocks: Tensor, quarters: Tensor, bias: Tensor | None) -> Tensor:
    """One image, from its grid of blocks and the weights by which each feeds its four pixels."""
    rows, columns, _ = blocks.shape
    assert bias is not None
    pixels = bias.expand(rows - 1, columns - 1, -1).clone()
    return add_rows_(pixels, torch.from_numpy(fed_by(rows, columns)), blocks @ quarters)


def over_images(table: Array, blocks: Array, pixels: int) -> Array:
    """The table's rows for blocks that count on through images, which have so many pixels each."""
    image = blocks // len(table)
    targets: Array = table.take(blocks - image * len(table), axis=0).ravel()
    targets += (image * pixels).repeat(table.shape[1])
    return targets


class FirstConvolution(nn.Conv2d):
    """An 8×8 convolution of stride 4 that takes `SparseImages` too."""

    # On so many images, acting is quicker in eager torch.
    eager_from = _FEWEST_SPARSE

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__(channels, filters, 2 * _BLOCK, _BLOCK)

    def _conv_forward(
        self, images: Tensor | SparseImages, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        if isinstance(images, Tensor):
            return nn.functional.conv2d(images, self.on_frames(weight), bias, _BLOCK)
        background, additions = self.parts_of(images, weight, bias)
        height, width, _ = background.shape
        targets = over_images(fed_by(height + 1, width + 1), images.blocks, height * width)
        pixels = background.expand(images.count, -1, -1, -1).clone()
        add_rows_(pixels, torch.from_numpy(targets), additions)
        return pixels.permute(0, 3, 1, 2)

    def on_frames(self, weight: Tensor) -> Tensor:
        """The weights that meet the images' own channels."""
        return weight

    def parts_of(
        self, images: SparseImages, weight: Tensor, bias: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The background's result with channels last, and what each block adds to its 4 pixels."""
        weight = self.on_frames(weight)
        filters, channels = weight.shape[:2]
        quarters = weight.view(filters, channels, 2, _BLOCK, 2, _BLOCK).permute(3, 5, 1, 2, 4, 0)
        quarters = quarters.reshape(-1, 4 * filters)
        background = convolved(images.background, quarters, bias)
        return background, images.differences @ (images.scale * quarters)


class MotionConvolution(FirstConvolution):
    """Reads the differences between successive frames, and a faint copy of the last frame.

    What has changed for good, such as a level's colours or a wall without its bricks, fills all
    frames alike, and would drown a ball. Both maps are linear, so the weights take the change.
    """

    mixing: Tensor

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__(channels, filters)
        frames = torch.eye(channels)
        mixing = torch.cat([frames.diff(dim=0), _STILL * frames[-1:]])
        self.register_buffer("mixing", mixing, persistent=False)

    def on_frames(self, weight: Tensor) -> Tensor:
        return (weight.permute(0, 2, 3, 1) @ self.mixing).permute(0, 3, 1, 2)


class SecondConvolution(nn.Conv2d):
    """A 4×4 convolution of stride 2.

    On few channels, a CPU's backward pass is slow at that stride. Two pixels side by side can be
    read as one with twice the channels, which moves no memory and makes the stride along a row 1.
    """

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__(channels, filters, 4, 2)

    def _conv_forward(self, images: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.in_channels > _FEW_CHANNELS or images.shape[3] % 2 or not images.is_cpu:
            return nn.functional.conv2d(images, weight, bias, 2)
        return nn.functional.conv2d(_in_pairs(images), _in_pairs(weight), bias, (2, 1))


def _in_pairs(images: Tensor) -> Tensor:
    _, channels, height, width = images.shape
    pairs = images.permute(0, 2, 3, 1).reshape(-1, height, width // 2, 2 * channels)
    return pairs.permute(0, 3, 1, 2)


class AsGrid(nn.Module):
    """Puts the channels of a grid where a convolution expects them."""

    def __init__(self, channels_first: bool) -> None:
        super().__init__()
        self.channels_first = channels_first

    def forward(self, grids: Tensor) -> Tensor:
        return _channels_second(grids, self.channels_first)


def _channels_second(images: Tensor, channels_first: bool) -> Tensor:
    if images.ndim == 5:  # A stack of frames.
        images = images.flatten(1, 2) if channels_first else images.movedim(1, -2).flatten(-2)
    if channels_first:
        return images.contiguous(memory_format=torch.channels_last)
    return images.reshape(*images.shape[:3], -1).permute(0, 3, 1, 2)


class FlattenImages(nn.Module):
    """Flattens in the order of memory, which needs no copy."""

    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)


class FlattenWithCentroids(nn.Module):
    """Adds each channel's sums weighted by row and by column, which tell where its feature is.

    From the flat maps alone, a dense layer learns what to do at each place anew.
    """

    places: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        rows, columns = torch.linspace(-1, 1, height), torch.linspace(-1, 1, width)
        self.register_buffer("places", torch.cartesian_prod(rows, columns), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        pixels = images.permute(0, 2, 3, 1).flatten(1, 2)
        return torch.cat([pixels.flatten(1), (pixels.mT @ self.places).flatten(1)], 1)
