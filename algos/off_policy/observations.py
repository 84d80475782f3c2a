"""How observations are kept in replay, and how they reach the networks."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ...contracts import SMALLEST_IMAGE, Array, ConfigError, Space, has_channels_first
from ..spaces import has_images, image_shape, parts_of, storage_dtype
from .config import OffPolicyConfig
from .options import ReplayConfig

_USUAL_STACK = 4


def network_space(space: Space) -> Space:
    """A dictionary of vectors, such as an observation and its goals, is one vector to a network."""
    if not isinstance(space, Dict):
        return space
    return Box(
        -np.inf, np.inf, (sum(math.prod(part.shape or ()) for part in parts_of(space).values()),)
    )


def vectors_of(observations: Any, layout: np.dtype[Any]) -> list[Any]:
    """The parts of a batch of records, or of a dictionary of tensors, each with a row a sample."""
    if not layout.names:
        return [observations.reshape(-1, math.prod(layout.shape))]
    return [each for key in layout.names for each in vectors_of(observations[key], layout[key])]


def for_network(observations: Array) -> Array:
    """A batch of observations as values of their `network_space`."""
    if observations.dtype.names:
        return np.concatenate(
            vectors_of(observations, observations.dtype), axis=1, dtype=np.float32
        )
    return np.ascontiguousarray(observations)


def frame_axis(space: Space, config: ReplayConfig) -> int | None:
    """The axis along which an observation stacks frames, counted from the end, if it does."""
    shape = image_shape(space)
    if not (shape and isinstance(space, Box) and len(space.shape) == 3):
        return None
    stacked = shape[2] == _USUAL_STACK if config.stacked_frames == "auto" else config.stacked_frames
    return (-3 if has_channels_first(space.shape) else -1) if stacked else None


def stored_layout(space: Space, config: ReplayConfig) -> np.dtype[Any]:
    """The dtype, with its shape, of what replay keeps of an observation."""
    shape = list(space.shape or ())
    if axis := frame_axis(space, config):
        del shape[axis]
    return np.dtype((storage_dtype(space), tuple(shape)))


def check_observations(config: OffPolicyConfig, space: Space) -> None:
    known = all(
        isinstance(p, Box | Discrete | MultiBinary | MultiDiscrete)
        for p in parts_of(space).values()
    )
    if not known or (isinstance(space, Dict) and has_images(space)):
        raise ConfigError(
            f"{config.name} cannot take the observation space {space}. "
            "Add env.wrappers=[gymnasium.wrappers.FlattenObservation].",
            "algo",
        )
    if config.network.encoder.startswith("cnn") and not has_images(space):
        raise ConfigError(
            f"a CNN needs uint8 images of at least {SMALLEST_IMAGE} pixels a side, and this "
            f"env observes {space}. Use mlp.",
            "algo.network.encoder",
        )
    if config.replay.stacked_frames is True and not frame_axis(space, config.replay):
        raise ConfigError(
            f"this env observes {space}, which is no stack of images. Use auto.",
            "algo.replay.stacked_frames",
        )
