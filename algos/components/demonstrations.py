"""Demonstrations as a second replay buffer, which the actor also clones (Nair et al., 2018)."""

import logging
from typing import Any

import numpy as np
import torch

from ...contracts import Envs
from ..backend.updater import Batch
from ..component import Component
from ..data.config import ReplayConfig
from ..data.demonstrations import Demonstration, checksums
from ..data.hindsight import HindsightSampler
from ..data.replay import Replay
from ..data.rollout import Rollout
from ..functional.bellman import cloning_loss
from .config import DemonstrationsConfig

log = logging.getLogger(__name__)


class Demonstrations(Component):
    transient = ("sampler", "_checksums_now")

    def __init__(self, config: DemonstrationsConfig) -> None:
        self.config = config
        # Of the episodes that have been learned from.
        self.checksums: dict[str, int] = {}

    def setup(self, learner: Any, envs: Envs) -> None:
        """Only rank 0 reads the file, so other hosts need not have it."""
        self.learner, comm, policy = learner, learner.context.comm, learner.policy
        episodes = learner.config.read_demonstrations(envs.spaces) if comm.rank == 0 else []
        episodes = comm.broadcast(episodes)
        self._checksums_now = checksums(episodes)
        rows, whole = sum(len(e.observations) for e in episodes), ReplayConfig(stacked_frames=False)
        replay = Replay(whole, policy.observation_space, policy.action_layout, range(1), rows)
        self.sampler = learner.sampler_for(replay)
        for episode in episodes:
            replay.add(self._as_rollout(episode))

    def update(self, transitions: Batch, progress: float) -> None:
        learner, comm = self.learner, self.learner.context.comm
        if learner.steps == learner.config.collect_steps:  # The run's first iteration.
            own = self.sampler.replay.usable_steps().only(np.s_[comm.rank :: comm.size])
            learner.update_normalizer(self.sampler, own, "demonstrations")
        before, self.checksums = self.checksums, dict(self._checksums_now)
        changed = [name for name, each in before.items() if self.checksums[name] != each]
        if comm.rank == 0 and changed:
            log.warning(
                "%s holds other demonstrations than the run has learned from: its %s differ.",
                *(self.config.file, " and ".join(changed)),
            )

    def augment(self, batch: Batch) -> Batch:
        """The column "demonstrated" weighs the new rows so that a mean is one over them alone."""
        learner, rng = self.learner, self.learner.sampling_rng
        own, added = learner.minibatch_size, learner.part_of(self.config.batch_size)
        at = self.sampler.replay.draw(len(batch["rewards"]) // own * added, rng)
        rows: Batch = learner.batch_from(self.sampler, at, rng)
        return rows | {"demonstrated": torch.full_like(rows["rewards"], 1 + own / added)}

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        cloned = batch["demonstrated"]
        if self.config.q_filter:
            values = self.learner.actor_values(outputs["features"], batch["actions"])
            cloned = cloned * (values > outputs["values"])
        distance = cloning_loss(outputs["actions"], batch["actions"], cloned)
        loss = self.config.weight * distance
        return {"loss": loss, "cloning_loss": distance, "cloned_share": cloned.mean()}

    def _as_rollout(self, episode: Demonstration) -> Rollout:
        """Hindsight works out the rewards where the file has none."""
        her = self.learner.config.her
        length, actions = len(episode.actions), self.learner.policy.from_env(episode.actions)
        rollout = Rollout.allocate(length, episode.observations[:1], actions[:1], np.zeros(0))
        rollout.observations[:, 0], rollout.actions[:, 0] = episode.observations, actions
        rollout.terminated[-1], rollout.truncated[-1] = episode.terminated, not episode.terminated
        rollout.final_observations[length - 1, 0] = episode.observations[-1]
        infos = {key: episode.infos[key] for key in (her.info_keys if her.enabled else ())}
        rollout.infos = {key: values[:, None] for key, values in infos.items()}
        if episode.rewards is not None:
            rollout.rewards[:, 0] = episode.rewards
        elif isinstance(self.sampler, HindsightSampler):
            rollout.rewards[:, 0] = self.sampler.own_rewards(episode.observations[1:], infos)
        return rollout
