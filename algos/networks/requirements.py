"""Refuses observations that the networks cannot read, and says why."""

from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from ...common.images import SMALLEST_GRID, SMALLEST_IMAGE
from ...contracts import ConfigError, Space
from ..spaces import grid_shape, image_shape, parts_of, visible_parts
from .config import NetworkConfig


def check_observations(algo: str, space: Space, config: NetworkConfig) -> None:
    for part in parts_of(space).values():
        if not isinstance(part, Box | Discrete | MultiDiscrete | MultiBinary):
            raise ConfigError(
                f"{algo} cannot take the observation space {part}. "
                "Add env.wrappers=[gymnasium.wrappers.FlattenObservation].",
                "algo",
            )
    parts = visible_parts(space, config.unhidden)
    discrete = ["/".join(at) for at, part in parts.items() if at and isinstance(part, Discrete)]
    for name in (each for each in config.numeric if each not in discrete):
        raise ConfigError(
            f"networks read no Discrete part {name}. They read {', '.join(discrete) or 'none'}.",
            "algo.network.numeric",
        )
    suits, wanted = image_shape, f"uint8 images of at least {SMALLEST_IMAGE} pixels a side"
    if config.encoder == "cnn_grid":
        suits, wanted = grid_shape, f"grids of at least {SMALLEST_GRID} cells a side"
    is_cnn = "encoder" not in config.user_modules and str(config.encoder).startswith("cnn")
    if is_cnn and not any(map(suits, parts.values())):
        raise ConfigError(
            f"a CNN needs {wanted}, and this env observes {space}. "
            f"Use {'cnn_grid' if any(map(grid_shape, parts.values())) else 'mlp'}.",
            "algo.network.encoder",
        )
