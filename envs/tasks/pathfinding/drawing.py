"""Pictures of a world: an agent is a disc, and its goal a frame of the same colour."""

import colorsys

import numpy as np

from ....contracts import Array
from .maps import Problem

_LONGEST_SIDE, _FEWEST_PIXELS = 400, 5
_FLOOR, _WALL = (245, 245, 240), (60, 64, 72)


def draw(problem: Problem, places: Array, shape: tuple[int, ...]) -> Array:
    """`shape` is that of the largest map, so that all frames have one size."""
    pixels = max(_LONGEST_SIDE // max(shape), _FEWEST_PIXELS)
    walls = np.ones(shape, bool)
    walls[*map(slice, problem.obstacles.shape)] = problem.obstacles
    cells = np.where(walls[..., None], _WALL, _FLOOR).astype(np.uint8)
    tiles = np.tile(cells[:, :, None, None], (pixels, pixels, 1))
    y, x = np.abs(np.indices((pixels, pixels)) + 0.5 - pixels / 2) / pixels
    frame, disc = np.maximum(y, x) > 0.38, np.hypot(y, x) < 0.34
    for number, (goal, place) in enumerate(zip(problem.goals, places, strict=False)):
        colour = 255 * np.array(colorsys.hsv_to_rgb(number / len(problem.goals), 0.75, 0.85))
        tiles[*goal][frame] = tiles[*place][disc] = colour
    return tiles.swapaxes(1, 2).reshape(shape[0] * pixels, shape[1] * pixels, 3)
