"""Rollouts of the env's planner, for a team to clone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...contracts import Envs, derive_seed
from ..data.rollout import Rollout
from ..spaces import storage_dtype
from .team import Team


def planner_rollout(
    envs: Envs, team: Team, length: int, seed: int, options: Mapping[str, Any] | None
) -> Rollout:
    """Each env demonstrates some of its planner's steps. Its own episode stays where it is."""
    demonstrations = [
        envs.call_one(index, "demonstrate", length, derive_seed(seed, index), options)
        for index in envs.indices
    ]
    observations, actions, ends = (np.stack(each, 1) for each in zip(*demonstrations, strict=True))
    observations = observations.astype(storage_dtype(team.observation_space))
    hidden_states = team.initial_hidden_state(len(envs.indices))
    rollout = Rollout.allocate(length, observations[0], actions[0], hidden_states)
    rollout.observations[:-1], rollout.actions[:], rollout.truncated[:] = (
        observations,
        actions,
        ends,
    )
    rollout.observations[-1] = observations[-1]
    return rollout
