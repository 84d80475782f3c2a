"""The convolution of a few images, as a matrix product for each."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from .kernels import CACHE_LINE
from .statements import Builder


def convolve(
    b: Builder, out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, strides: Sequence[int]
) -> None:
    is_two_strides_wide = [*weight.shape[2:]] == [2 * each for each in strides]
    if is_two_strides_wide and len(weight) < CACHE_LINE:
        _by_quarters(b, out, x, weight, bias, strides)
        return
    filters = b.copy(weight.permute(2, 3, 1, 0)).flatten(0, 2)
    for patches, pixels in _images(b, out, x, weight.shape[2:], strides):
        rows = patches.view(-1, len(filters))
        b.multiply(pixels.view(len(rows), -1), rows, filters, bias)


def _by_quarters(
    b: Builder, out: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, strides: Sequence[int]
) -> None:
    """Few filters fill no vector. So each quarter of a kernel is a filter, and meets each block."""
    cut = weight.unflatten(3, (2, -1)).unflatten(2, (2, -1))
    filters = b.copy(cut.permute(3, 5, 1, 2, 4, 0)).flatten(0, 2).flatten(1)
    for blocks, pixels in _images(b, out, x, strides, strides):
        rows = blocks.view(-1, len(filters))
        quarters = b.temporary((*blocks.shape[:2], 2, 2, len(weight)), out.dtype)
        b.multiply(quarters.view(len(rows), -1), rows, filters, None)
        height, width, _ = pixels.shape
        shifted = [quarters[y : y + height, z : z + width, y, z] for y in (0, 1) for z in (0, 1)]
        b.assign(pixels, sum(map(b.load, shifted), 0 if bias is None else b.load(bias)))


def _images(
    b: Builder, out: Tensor, x: Tensor, sizes: Sequence[int], strides: Sequence[int]
) -> Iterator[tuple[Tensor, Tensor]]:
    """A copy of each image's patches, and the place of its result. Channels are last in both."""
    for axis, size, stride in zip((2, 3), sizes, strides, strict=True):
        x = x.unfold(axis, size, stride)
    for patches, pixels in zip(x.movedim(1, -1), out.movedim(1, -1), strict=True):
        yield b.copy(patches), pixels
