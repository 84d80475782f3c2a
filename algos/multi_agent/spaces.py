"""From the spaces of a whole team to those of one of its members."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ...contracts import PRESENT, REWARD, STATE, TERMINATED, ConfigError, Space, Spaces

NUMBER, SHOWN_STATE = "_number", "global state"


def agent_count(spaces: Spaces) -> int:
    """0 for an env that has no axis for agents."""
    parts = getattr(spaces.observation, "spaces", ())
    return int(parts[PRESENT].n) if isinstance(parts, dict) and PRESENT in parts else 0


def own_parts(space: Any) -> dict[str, Space]:
    """Those that have a row for each agent, and say something about its situation."""
    return {k: part for k, part in space.items() if k not in (PRESENT, REWARD, TERMINATED, STATE)}


def member_spaces(spaces: Spaces, with_state: bool) -> Spaces:
    joint: Any = spaces.observation
    parts = {key: _row_of(part) for key, part in own_parts(joint).items()}
    parts[NUMBER] = Discrete(agent_count(spaces))
    if with_state:
        size = sum(math.prod(joint[key].shape) for key in keys_of_state(joint))
        parts[STATE] = joint[STATE] if STATE in joint.spaces else Box(-np.inf, np.inf, (size,))
    return Spaces(Dict(list(parts.items())), _common_action(spaces.action))


def spaces_of_actor(spaces: Spaces) -> Spaces:
    """A member's, without what depends on the size of its team."""
    parts = [(key, _row_of(part)) for key, part in own_parts(spaces.observation).items()]
    return Spaces(
        Dict([each for each in parts if each[0][0] != "_"]), _common_action(spaces.action)
    )


def keys_of_state(joint: Any) -> list[str]:
    """Where the env has no global state, these parts of all agents stand in for it."""
    return [key for key in own_parts(joint) if not key.startswith("_")]


def with_state_shown(member: Any) -> Space:
    """The same records, in which a network would not pass over the state."""
    return Dict([(SHOWN_STATE if key == STATE else key, part) for key, part in member.items()])


def _row_of(space: Any) -> Space:
    if isinstance(space, MultiDiscrete):
        return Discrete(space.nvec[0], start=space.start[0])
    if isinstance(space, MultiBinary):
        return Box(0, 1, space.shape[1:], np.int8)
    return Box(space.low.min(0), space.high.max(0), dtype=space.dtype)


def _common_action(space: Space) -> Space:
    assert isinstance(space, Mapping)
    actions: list[Any] = list(space.values())
    if all(each == actions[0] for each in actions):
        common: Space = actions[0]
        return common
    if all(isinstance(each, Discrete) for each in actions):
        return Discrete(max(each.n for each in actions))
    if all(isinstance(each, Box) for each in actions):
        return Box(-1, 1, (max(math.prod(each.shape) for each in actions),))
    raise ConfigError(
        f"the agents' actions must be all Discrete, all Box or all alike, and are {space}. "
        "Convert them in one of env.wrappers.",
        "env",
    )
