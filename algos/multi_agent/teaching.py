"""What a team learns beside PPO's objective: allowed actions, blocking, a planner's moves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as surprise

from ...contracts import BLOCKING, MASK, Array, Envs, derive_seed
from ..backend.updater import Batch
from ..data.rollout import Rollout
from ..spaces import storage_dtype
from .config import AgentsConfig
from .team import Team


def labels(config: AgentsConfig, observations: Array) -> dict[str, Array]:
    """The batch's columns for the auxiliary losses."""
    wanted = {MASK: config.valid_coef, BLOCKING: config.blocking_coef}
    return {key: observations[key].astype(np.float32) for key, coef in wanted.items() if coef}


def taught_losses(team: Team, outputs: Tensor, batch: Batch, settings: Batch) -> Batch:
    """For each sample. `outputs` are from before the mask, to which a planner need not keep."""
    logits, losses = outputs[:, : team.head.size], {}
    if MASK in batch:
        losses["valid_loss"] = surprise(logits, batch[MASK], reduction="none").mean(1)
    if BLOCKING in batch:
        losses["blocking_loss"] = surprise(outputs[:, -1], batch[BLOCKING], reduction="none")
    if "cloning_coef" in settings:
        losses["cloning_loss"] = -team.head.log_prob(team.head(logits), batch["actions"])
    return losses


def planner_rollout(
    envs: Envs, team: Team, length: int, seed: int, options: Mapping[str, Any] | None
) -> Rollout:
    """Each env shows some of its planner's steps. Its own episode stays where it is."""
    shown = [
        envs.call_one(index, "demonstrate", length, derive_seed(seed, index), options)
        for index in envs.indices
    ]
    observations, actions, ends = (np.stack(each, 1) for each in zip(*shown, strict=True))
    observations = observations.astype(storage_dtype(team.observation_space))
    memory = team.blank_memory(len(envs.indices))
    rollout = Rollout.allocate(length, observations[0], actions[0], memory)
    rollout.observations[:-1], rollout.actions[:], rollout.truncated[:] = (
        observations,
        actions,
        ends,
    )
    rollout.observations[-1] = observations[-1]
    return rollout
