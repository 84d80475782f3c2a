"""From steps in replay to what a target needs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...contracts import Array
from .replay import Indices, Replay

# Given steps and the rows of the steps from each on, picks some and returns them with new goals,
# having changed those rows' `reward` and `terminated` to suit.
Relabel = Callable[[Replay, Indices, Array], tuple[Array, Array]]


@dataclass
class Transitions:
    """A target is `rewards + discounts * value(next_observations)`."""

    observations: Array
    actions: Array
    rewards: Array
    discounts: Array
    next_observations: Array


def transitions(
    replay: Replay, at: Indices, gamma: float, n_step: int = 1, relabel: Relabel | None = None
) -> Transitions:
    """Each reaches `n_step` steps ahead, or as far as its episode is stored."""
    ahead = at.times[:, None] + np.arange(n_step)
    last = replay.episode_bounds(at)[1][:, None] if n_step > 1 else ahead
    steps = replay.rows(Indices(at.slots[:, None], np.minimum(ahead, last)))
    relabelled = relabel(replay, at, steps) if relabel else None

    terminated = steps["terminated"]
    counted = (ahead <= last) & (terminated.cumsum(axis=1) == terminated)
    lengths = counted.sum(axis=1)
    powers = gamma ** np.arange(n_step + 1, dtype=np.float32)
    found = Transitions(
        observations=replay.observations(Indices(at.slots, at.times - 1)),
        actions=np.ascontiguousarray(steps["action"][:, 0]),
        rewards=(steps["reward"] * counted) @ powers[:-1],
        # A time limit is no end to the task, so only termination stops the bootstrap.
        discounts=powers[lengths] * ~(terminated & counted).any(axis=1),
        next_observations=replay.observations(Indices(at.slots, at.times + lengths - 1)),
    )
    if relabelled:
        chosen, goals = relabelled
        found.observations["desired_goal"][chosen] = goals
        found.next_observations["desired_goal"][chosen] = goals
    return found
