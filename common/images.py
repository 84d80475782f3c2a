"""The sizes and axes of the images and grids that a CNN reads."""

SMALLEST_IMAGE = 36  # The large CNN's kernels leave one pixel of this.
SMALLEST_GRID = 4


def has_channels_first(shape: tuple[int, ...]) -> bool:
    """Whether a shape is [C, H, W]. A small square grid may have more channels than columns."""
    if len(shape) != 3:
        return False
    first, middle, last = shape
    return first != middle and (first < last or SMALLEST_GRID <= middle == last < SMALLEST_IMAGE)
