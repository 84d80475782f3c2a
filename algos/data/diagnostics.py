"""Measures of a learner's health that come from its data, pooled over the ranks."""

from collections.abc import Callable

import numpy as np
from gymnasium.spaces import Box

from ...contracts import Array, Communicator, Metrics, Space
from ..networks.normalizers import pooled_mean
from ..spaces import bounded_dimensions
from .replay import Indices, Replay
from .rollout import Rollout

_AT_BOUND = 0.99
_MOST_EPISODES = 8


def saturated_actions(rollout: Rollout, space: Space, comm: Communicator) -> Metrics:
    """The share of continuous actions that lay at a bound."""
    if not isinstance(space, Box) or rollout.actions.dtype.kind != "f":
        return {}
    bounded = bounded_dimensions(space).ravel()
    actions = rollout.actions[rollout.valid].reshape(-1, len(bounded))[:, bounded]
    return {"saturated_actions": pooled_mean(np.abs(actions) >= _AT_BOUND, comm)}


def q_against_returns(
    replay: Replay,
    fresh: Indices,
    gamma: float,
    q_values: Callable[[Indices], Array],
    comm: Communicator,
) -> Metrics:
    """Q at the first step of episodes that have just ended, and the discounted return that came.

    Where a time limit cut an episode short, Q of its last step stands for the rest.
    """
    sums = np.zeros(3)
    ends = fresh.only(np.flatnonzero(replay.field("ended", fresh))[-_MOST_EPISODES:])
    if count := len(ends.times):
        firsts = replay.episode_bounds(ends)[0]
        values = q_values(Indices(np.tile(ends.slots, 2), np.concatenate([firsts, ends.times])))
        for slot, first, last, last_value in zip(
            ends.slots, firsts, ends.times, values[count:], strict=True
        ):
            times = np.arange(first, last + 1)
            steps = Indices(np.full_like(times, slot), times)
            rewards = replay.field("reward", steps)
            rewards[-1] = rewards[-1] if replay.field("terminated", steps)[-1] else last_value
            sums[2] += rewards @ gamma ** (times - first)
        sums[:2] = count, values[:count].sum()
    episodes, q, actual = comm.sum(sums).tolist()
    return {"start_q": q / episodes, "start_return": actual / episodes} if episodes else {}
