"""How images enter a CNN.

The frames of a game or a simulator mostly show one background. A convolution is linear, so its
result is that of the background, worked out once, plus that of the few blocks in which a frame
differs from it. The sum is the usual one within rounding, and most pixels never become floats.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array
from .normalizers import StandardizeImages

_BLOCK = 4  # The first convolution's stride, and half of its kernel.
_FEWEST_SPARSE = 16
_FEW_CHANNELS = 8
_MOST_CHANGED = 0.3  # Beyond this share of the blocks, the plain convolution is quicker.
_STILL = 0.25  # The weight of the last frame itself, beside the differences between frames.


@dataclass(frozen=True)
class SparseImages:
    count: int
    # The background's 8×8 patches, by row and column.
    patches: Tensor
    # A row for each block that differs from the background.
    differences: Tensor
    # The four output pixels that each block is part of, and 0 or 1 for whether each exists.
    targets: Tensor
    inside: Tensor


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
        count, rows, columns = len(images), images.shape[1] // _BLOCK, images.shape[2] // _BLOCK
        one, two, three = images[0], images[count // 2], images[-1]
        median = np.maximum(np.minimum(one, two), np.minimum(np.maximum(one, two), three))
        blocks = images.reshape(count, rows, _BLOCK, columns, -1)
        background = median.reshape(blocks.shape[1:])
        changed = np.flatnonzero(_differing(blocks, background))
        if len(changed) > _MOST_CHANGED * count * rows * columns:
            return None

        image, row, column = np.unravel_index(changed, (count, rows, columns))
        new, old = (_pick(blocks, image * rows + row, column), _pick(background, row, column))
        differences = torch.from_numpy(np.subtract(new, old, dtype=np.float32))
        ys, xs = row[:, None] - [0, 0, 1, 1], column[:, None] - [0, 1, 0, 1]
        inside = (ys >= 0) & (ys < rows - 1) & (xs >= 0) & (xs < columns - 1)
        pixels = (image[:, None] * (rows - 1) + ys) * (columns - 1) + xs
        scene = super().forward(torch.from_numpy(median)).view(*median.shape[:2], -1)
        patches = scene.unfold(0, 2 * _BLOCK, _BLOCK).unfold(1, 2 * _BLOCK, _BLOCK)
        return SparseImages(
            count,
            patches.permute(0, 1, 3, 4, 2).flatten(2),
            differences.mul_(self.scale.view(-1)[0]),
            torch.from_numpy((pixels * inside).ravel()),
            torch.from_numpy(inside.astype(np.float32).reshape(-1, 1)),
        )


def _differing(blocks: Array, background: Array) -> Array:
    """Compares four bytes at a time, and reduces by slices, which is quicker than `any`."""
    words = blocks.view(np.uint32) != background.view(np.uint32)
    lines = words[:, :, 0] | words[:, :, 1] | words[:, :, 2] | words[:, :, 3]
    differing: Array = np.bitwise_or.reduce([lines[..., word] for word in range(lines.shape[-1])])
    return differing


def _pick(blocks: Array, rows: Array, columns: Array) -> Array:
    """The bytes of some blocks, a row each. `rows` counts on through all the images."""
    width, line = blocks.shape[-2:]
    lines = (rows[:, None] * _BLOCK + np.arange(_BLOCK)) * width + columns[:, None]
    picked: Array = blocks.reshape(-1, line).take(lines, axis=0)
    return picked.reshape(len(rows), _BLOCK * line)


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
        pixels = background.flatten(0, 1).repeat(images.count, 1)
        pixels.index_add_(0, images.targets, additions)
        return pixels.view(-1, *background.shape).permute(0, 3, 1, 2)

    def on_frames(self, weight: Tensor) -> Tensor:
        """The weights that meet the images' own channels."""
        return weight

    def parts_of(
        self, images: SparseImages, weight: Tensor, bias: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The background's result with channels last, and what to add at each of the `targets`."""
        weight = self.on_frames(weight)
        background = nn.functional.linear(
            images.patches, weight.permute(0, 2, 3, 1).flatten(1), bias
        )
        filters, channels = weight.shape[:2]
        quarters = weight.view(filters, channels, 2, _BLOCK, 2, _BLOCK).permute(3, 5, 1, 2, 4, 0)
        additions = images.differences @ quarters.reshape(-1, 4 * filters)
        return background, additions.view(-1, filters) * images.inside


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
