"""Replay samplers: which steps are drawn, and the n-step transitions that they become."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ...contracts import Array, State
from ..functional.bellman import n_step_returns
from .replay import Indices, Replay

# From the columns of single steps, as `Rollout.transitions` names them, to their rewards.
RewardHook = Callable[[dict[str, Array]], Array]


@dataclass
class Transitions:
    """A target is `rewards + discounts * value(next_observations)`."""

    observations: Array
    actions: Array
    rewards: Array
    discounts: Array
    next_observations: Array


class Sampler:
    """Draws uniformly, and leaves the steps as they were stored."""

    def __init__(self, replay: Replay, gamma: float, n_step: int = 1) -> None:
        self.replay, self.gamma, self.n_step = replay, gamma, n_step

    def add(self, fresh: Indices) -> None:
        """Called with the steps that have just become usable."""

    def draw(self, count: int, rng: np.random.Generator, progress: float) -> tuple[Indices, Array]:
        """Steps and their importance weights."""
        return self.replay.draw(count, rng), np.ones(count, np.float32)

    def update(self, at: Indices, td_errors: Callable[[], Array]) -> None:
        """Called once these steps have been learned from."""

    def relabel(
        self, at: Indices, steps: Array, rng: np.random.Generator
    ) -> tuple[Array, Array] | None:
        """The samples that get new goals, and those goals. It changes `steps`, [n, n_step], too."""
        return None

    def transitions(
        self, at: Indices, rng: np.random.Generator, reward_hook: RewardHook | None = None
    ) -> Transitions:
        """Each reaches `n_step` steps ahead, or as far as its episode is stored."""
        # With the samples last in memory, NumPy is several times quicker along the few steps.
        replay, ahead = self.replay, (at.times + np.arange(self.n_step)[:, None]).T
        last = replay.episode_bounds(at)[1][:, None] if self.n_step > 1 else ahead
        times = np.minimum(ahead, last)
        steps = replay.rows(Indices(at.slots, times.T)).T
        relabelled = self.relabel(at, steps, rng)

        def observations(times: Array) -> Array:
            found = replay.observations(Indices(at.slots, times))
            if relabelled:
                found["desired_goal"][relabelled[0]] = relabelled[1]
            return found

        if reward_hook:
            for step, time in zip(steps.T, times.T, strict=True):
                step["reward"] = reward_hook(
                    {
                        "observations": observations(time - 1),
                        "actions": step["action"].copy(),
                        "rewards": step["reward"].copy(),
                        "next_observations": observations(time),
                        "terminated": step["terminated"].copy(),
                        "truncated": step["ended"] & ~step["terminated"],
                        "envs": at.slots,
                        **{f"info/{key}": step["info"][key].copy() for key in replay.info_shapes},
                    }
                )
        rewards, discounts, lengths = n_step_returns(
            steps["reward"], steps["terminated"], ahead <= last, self.gamma
        )
        return Transitions(
            observations=observations(at.times - 1),
            actions=np.ascontiguousarray(steps["action"][:, 0]),
            rewards=rewards,
            discounts=discounts,
            next_observations=observations(at.times + lengths - 1),
        )

    def env_states(self) -> dict[int, State]:
        return self.replay.env_states()

    def load_env_states(self, states: Mapping[int, State]) -> None:
        self.replay.load_env_states(states)
