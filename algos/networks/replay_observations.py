"""How observations reach the networks."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ...common.images import SMALLEST_IMAGE
from ...contracts import Array, ConfigError, Space
from ..data.frames import frame_stack
from ..q_learning.config import OffPolicyConfig
from ..spaces import image_shape, part_at, parts_of, shown_parts


class NetworkView:
    """A dictionary of vectors, such as an observation and its goals, is one vector to a network."""

    def __init__(self, space: Space, unhidden: Collection[str]) -> None:
        parts = shown_parts(space, unhidden)
        self.sizes = {path: math.prod(part.shape or ()) for path, part in parts.items()}
        size = sum(self.sizes.values())
        self.space = Box(-np.inf, np.inf, (size,)) if isinstance(space, Dict) else space

    def __call__(self, observations: Array) -> Array:
        """A batch of observations as values of `space`."""
        if observations.dtype.names:
            return np.concatenate(self.vectors(observations), axis=1, dtype=np.float32)
        return np.ascontiguousarray(observations)

    def vectors(self, observations: Any) -> list[Any]:
        """The parts of a batch of records, or of a dictionary of tensors, with a row a sample."""
        return [part_at(path, observations).reshape(-1, size) for path, size in self.sizes.items()]


def check_observations(config: OffPolicyConfig, space: Space) -> None:
    known = all(
        isinstance(p, Box | Discrete | MultiBinary | MultiDiscrete)
        for p in parts_of(space).values()
    )
    has_images = any(map(image_shape, shown_parts(space, config.network.unhidden).values()))
    if not known or (isinstance(space, Dict) and has_images):
        raise ConfigError(
            f"{config.name} cannot take the observation space {space}. "
            "Add env.wrappers=[gymnasium.wrappers.FlattenObservation].",
            "algo",
        )
    if config.network.encoder.startswith("cnn") and not has_images:
        raise ConfigError(
            f"a CNN needs uint8 images of at least {SMALLEST_IMAGE} pixels a side, and this "
            f"env observes {space}. Use mlp.",
            "algo.network.encoder",
        )
    frame_stack(space, config.replay)
