"""Refuses observations that the networks cannot read, and says why."""

from collections.abc import Collection

from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, OneOf, Sequence, Text

from ...common.images import SMALLEST_GRID, SMALLEST_IMAGE
from ...common.imports import suggest
from ...contracts import MASK, ConfigError, Space, children_of
from ..spaces import (
    grid_shape,
    has_images,
    image_shape,
    is_under,
    mask_parts,
    parts_of,
    visible_parts,
)
from .config import NetworkConfig

ARRAYS = (Box, Discrete, MultiDiscrete, MultiBinary)
_WIDEST_ONE_HOT = 100_000


def check_observations(algo: str, space: Space, config: NetworkConfig) -> None:
    for path, part in parts_of(space).items():
        if not all(isinstance(key, str) for key in path):
            raise ConfigError(
                f"the observation has keys that are no text, {path}. Quote them.", "env"
            )
        if not isinstance(part, ARRAYS):
            name = "/".join(("observation", *path))
            raise ConfigError(
                f"{algo} reads arrays of a fixed size, and the {name} is {part}. "
                f"{_advice(space, path, part)}",
                "env.wrappers",
            )
    parts = visible_parts(space, config.unhidden)
    for at, part in parts.items():
        is_wide = isinstance(part, Discrete) and part.n > _WIDEST_ONE_HOT
        if is_wide and "/".join(at) not in config.numeric:
            raise ConfigError(
                f"{part} is read one-hot, and the limit is {_WIDEST_ONE_HOT:,} values. Declare its "
                "factors as a MultiDiscrete, or an amount as a Box.",
                "env",
            )
    discrete = ["/".join(at) for at, part in parts.items() if at and isinstance(part, Discrete)]
    for name in (each for each in config.numeric if each not in discrete):
        raise ConfigError(
            f"networks read no Discrete part {name}. They read {', '.join(discrete) or 'none'}.",
            "algo.network.numeric",
        )
    suits, wanted = image_shape, f"images of at least {SMALLEST_IMAGE} pixels a side"
    if config.encoder == "cnn_grid":
        suits, wanted = grid_shape, f"grids of at least {SMALLEST_GRID} cells a side"
    is_cnn = "encoder" not in config.user_modules and str(config.encoder).startswith("cnn")
    if is_cnn and not any(map(suits, parts.values())):
        raise ConfigError(
            f"a CNN needs {wanted}, and this env observes {space}. "
            f"Use {'cnn_grid' if any(map(grid_shape, parts.values())) else 'mlp'}.",
            "algo.network.encoder",
        )


def _advice(space: Space, path: tuple[str, ...], part: Space) -> str:
    # Flattening would also take the pixels from the CNN, and the mask from the actions.
    is_plain = not has_images(space) and not mask_parts(space)
    if isinstance(part, Sequence) and part.feature_space.is_np_flattenable:
        fix = "Add {_target_: PadSequences, length: N}, with its greatest length for N"
    elif isinstance(part, Text | OneOf) and is_plain and space.is_np_flattenable:
        fix = "Add FlattenObservation"
    else:
        fix = "Add a gymnasium.ObservationWrapper of your own that turns it into a Box"
    if isinstance(space, Dict) and len(space) > 1:
        return f"{fix}, or leave it out with {{_target_: DropKeys, keys: [{path[0]}]}}."
    return f"{fix}."


def check_critic_only(keys: Collection[str], space: Space, config: NetworkConfig) -> None:
    if not keys:
        return
    known = {"/".join(path[: end + 1]) for path in parts_of(space) for end in range(len(path))}
    if not children_of(space):
        cause = f"it names keys of a Dict, and this env observes {space}. Make that a Dict."
    elif unknown := [key for key in keys if key not in known]:
        cause = f"the observation has no {unknown[0]}. {suggest(unknown[0], known)}"
    elif any(is_under(path, keys) for path in mask_parts(space)):
        cause = f"the actor must heed the {MASK}. Leave it out."
    elif all(is_under(path, keys) for path in visible_parts(space, config.unhidden)):
        cause = "the actor would see nothing. Leave it a key."
    else:
        return
    raise ConfigError(cause, "algo.critic_only")
