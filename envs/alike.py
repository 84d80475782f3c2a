"""One policy drives all envs, so their spaces must agree."""

from collections.abc import Mapping
from typing import Any

from gymnasium.spaces import Box

from ..contracts import ConfigError, Space, Spaces, children_of
from .config import EnvConfig


def check_alike(config: EnvConfig, spaces: Mapping[int, Spaces]) -> None:
    """`spaces` is by global index. The bounds of a Box of observations may differ."""
    (first, expected), *others = spaces.items()
    for index, own in others:
        if own.action is not expected.action and own.action != expected.action:
            part, given, wanted = "action", own.action, expected.action
        elif _layout(own.observation) != _layout(expected.observation):
            part, given, wanted = "observation", own.observation, expected.observation
        else:
            continue
        raise ConfigError(
            " ".join(
                f"env {index} ({config.label}) has the {part} space {given}, and env {first} has "
                f"{wanted}. One policy drives all envs, so give them one space: a wrapper such as "
                "gymnasium.wrappers:RescaleAction can map each env's own onto it.".split()
            ),
            "env.per_env" if config.per_env else "env",
        )


def _layout(space: Space) -> Any:
    if children := children_of(space):
        return [(key, _layout(part)) for key, part in children.items()]
    return (space.shape, space.dtype) if isinstance(space, Box) else space
