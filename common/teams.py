"""Packs the observations of a team's agents into one record."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..contracts import MASK, dtype_of


def blank_team(space: Any) -> Any:
    """A team's record in which no agent is present, and each may take any of its actions."""
    team = np.zeros((), dtype_of(space))
    if MASK in space.spaces:
        team[MASK] = space[MASK].high
    return team


def put_agent(team: Any, place: int, observation: Any) -> None:
    """Write one agent's observation into a team's record. A smaller part leaves zeros behind it."""
    parts = observation if isinstance(observation, Mapping) else {"observation": observation}
    for key, value in parts.items():
        team[key][place, *map(slice, np.shape(value))] = value
