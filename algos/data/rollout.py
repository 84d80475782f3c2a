"""What the collector hands to a learner."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field

import numpy as np
import torch

from ...contracts import Array, Episode, EpisodeStart
from ..backend.transfer import to_device
from ..backend.updater import Batch


@dataclass(frozen=True)
class Ending:
    """An episode that ended in a rollout. `index` is its env's global one."""

    time: int
    index: int
    start: EpisodeStart
    episode: Episode
    terminated: bool


@dataclass
class Rollout:
    """Arrays of [time, env, …], which the next `collect` overwrites."""

    # One row more than the others: the last is what the next rollout starts from.
    observations: Array
    actions: Array
    rewards: Array
    terminated: Array
    truncated: Array
    # False for padding, which is no transition.
    valid: Array
    # A recurrent policy's after the step before, so with one row more, like `observations`.
    # Where that step ended an episode, they were then reset.
    hidden_states: Array
    # The true last observation of each episode that ended, by (time, env).
    final_observations: dict[tuple[int, int], Array] = field(default_factory=dict)
    endings: list[Ending] = field(default_factory=list)
    # The numbers in each step's `info` that `Collector.keep_info` asked for.
    infos: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def allocate(
        cls, length: int, observations: Array, actions: Array, hidden_states: Array
    ) -> Rollout:
        """Room for steps like the given one."""
        shape = (length, len(actions))
        return cls(
            observations=np.zeros((length + 1, *observations.shape), observations.dtype),
            actions=np.zeros((length, *actions.shape), actions.dtype),
            rewards=np.zeros(shape),
            terminated=np.zeros(shape, bool),
            truncated=np.zeros(shape, bool),
            valid=np.ones(shape, bool),
            hidden_states=np.zeros((length + 1, *hidden_states.shape), hidden_states.dtype),
        )

    def clear(self) -> None:
        self.terminated[:] = self.truncated[:] = False
        self.valid[:] = True
        self.final_observations.clear()
        self.endings.clear()

    def head(self, length: int) -> Rollout:
        """Its first steps."""
        spare = len(self.rewards) - length
        arrays = {k: v[: len(v) - spare] for k, v in vars(self).items() if hasattr(v, "dtype")}
        infos = {key: values[:length] for key, values in self.infos.items()}
        return dataclasses.replace(self, infos=infos, **arrays)

    def of_env(self, slot: int) -> Rollout:
        """The steps of one env, without its `endings` and `infos`."""
        arrays = {k: v[:, slot, None] for k, v in vars(self).items() if hasattr(v, "dtype")}
        finals = {(t, 0): each for (t, at), each in self.final_observations.items() if at == slot}
        return Rollout(**arrays, final_observations=finals)

    def goes_on(self) -> Array:
        """Whether each step's next row of `observations` follows from it."""
        return self.valid & ~(self.terminated | self.truncated)

    def has_constant_observations(self) -> bool:
        first, finals = self.observations[0], self.final_observations.items()
        return all(np.array_equal(each, first) for each in self.observations) and all(
            np.array_equal(each, first[slot]) for (_, slot), each in finals
        )

    def next_observations(self) -> Array:
        """What each step led to. Where it ended an episode, that is the true final observation."""
        following = self.observations[1:].copy()
        for at, final in self.final_observations.items():
            following[at] = final
        return following

    def columns(self) -> dict[str, Array]:
        """Each step as a whole transition."""
        return {
            "observations": self.observations[:-1],
            "actions": self.actions,
            "rewards": self.rewards.astype(np.float32),
            "next_observations": self.next_observations(),
            "terminated": self.terminated,
            "truncated": self.truncated,
            **{f"info/{key}": each.astype(np.float32) for key, each in self.infos.items()},
        }

    def transitions(self, device: torch.device) -> Batch:
        """What components are given: a row for each valid step, by time and then by env."""
        rows = {name: each[self.valid] for name, each in self.columns().items()}
        rows["envs"] = np.nonzero(self.valid)[1]
        return {name: to_device(each, device) for name, each in rows.items()}

    def flagged_hidden_states(self) -> Array:
        """`hidden_states` behind one more number, which is 0 where they were reset and else 1."""
        kept = np.vstack([np.ones_like(self.valid[:1]), self.goes_on()])
        return np.concatenate([kept[..., None], self.hidden_states], 2, dtype=np.float32)

    def bootstrap_states(self) -> tuple[tuple[Array, Array], Array, Array]:
        """The states that follow the last steps and those that met a time limit.

        That is those steps' times and envs, the next observations, and flagged hidden states.
        """
        bootstraps = self.truncated.copy()
        bootstraps[-1] = True
        times, envs = np.nonzero(bootstraps)
        observations = self.observations[times + 1, envs]
        for row in np.flatnonzero(self.truncated[times, envs]):
            observations[row] = self.final_observations[times[row], envs[row]]
        flags, hidden_states = np.ones((len(times), 1), "f"), self.hidden_states[times + 1, envs]
        return (times, envs), observations, np.hstack([flags, hidden_states])
