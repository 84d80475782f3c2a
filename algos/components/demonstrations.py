"""Demonstrations as a second replay buffer (Nair et al., 2018)."""

from collections.abc import Sequence

import numpy as np

from ..actor_critic.policy import ContinuousPolicy
from ..data.config import ReplayConfig
from ..data.demonstrations import Demonstration
from ..data.hindsight import Hindsight
from ..data.replay import Replay
from ..data.rollout import Rollout


def as_replay(
    episodes: Sequence[Demonstration], policy: ContinuousPolicy, hindsight: Hindsight | None
) -> Replay:
    """`hindsight` works out the rewards where the file has none."""
    config, rows = ReplayConfig(stacked_frames=False), sum(len(e.observations) for e in episodes)
    replay = Replay(config, policy.observation_space, policy.action_layout, range(1), rows)
    for episode in episodes:
        length, actions = len(episode.actions), policy.from_env(episode.actions)
        rollout = Rollout.allocate(length, episode.observations[:1], actions[:1], np.zeros(0))
        rollout.observations[:, 0], rollout.actions[:, 0] = episode.observations, actions
        rollout.terminated[-1], rollout.truncated[-1] = episode.terminated, not episode.terminated
        rollout.final_observations[length - 1, 0] = episode.observations[-1]
        infos = {key: episode.infos[key] for key in (hindsight.info_keys if hindsight else ())}
        rollout.infos = {key: values[:, None] for key, values in infos.items()}
        if episode.rewards is not None:
            rollout.rewards[:, 0] = episode.rewards
        elif hindsight:
            rollout.rewards[:, 0] = hindsight.own_rewards(episode.observations[1:], infos)
        replay.add(rollout)
    return replay
