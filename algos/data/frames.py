"""Stacks of frames, of which replay keeps each frame once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...contracts import Array, ConfigError, Space
from ..spaces import channels_first, image_shape, storage_dtype
from .config import ReplayConfig


@dataclass(frozen=True)
class FrameStack:
    """The frames of an image lie along its channels, oldest first."""

    frames: int
    axis: int  # Counted from the end, so that it holds for batches too.

    def split(self, observations: Array) -> list[Array]:
        return np.split(observations, self.frames, self.axis)

    def join(self, frames: Sequence[Array]) -> Array:
        return np.concatenate(frames, self.axis)

    def follows(self, before: Array, after: Array) -> bool:
        return all(map(np.array_equal, self.split(before)[1:], self.split(after)[:-1]))


def frame_stack(space: Space, config: ReplayConfig) -> FrameStack | None:
    """None unless the config tells of a stack, and the observation is one image."""
    told, image = config.stacked_frames, image_shape(space)
    if told is False or isinstance(told, str):
        return None
    if image is None or len(space.shape or ()) != 3:
        if told is True:
            raise ConfigError(
                f"this env observes {space}, which is no stack of images. Use auto.",
                "algo.replay.stacked_frames",
            )
        return None
    channels = image[2]
    frames = channels if told is True else told
    if channels % frames:
        raise ConfigError(
            f"this env's images have {channels} channels, which are no {frames} frames. Use auto.",
            "algo.replay.stacked_frames",
        )
    return FrameStack(frames, -3 if channels_first(space) else -1)


def stored_layout(space: Space, config: ReplayConfig) -> np.dtype[Any]:
    """The dtype, with its shape, of what replay keeps of an observation."""
    shape = list(space.shape or ())
    if stack := frame_stack(space, config):
        shape[stack.axis] //= stack.frames
    return np.dtype((storage_dtype(space), tuple(shape)))
