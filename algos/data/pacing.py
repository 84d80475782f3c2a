"""Fills a rollout while each worker's envs go at their own pace, so none waits for a slow step.

The policy stays as it is meanwhile, and an env's seeds and noise follow from its index and its own
count of steps. So the rollout is the one that stepping all envs together gives.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from ...contracts import Array, Envs, Episode, EpisodeStart
from ..backend.acting import is_eager_on
from ..policy import Policy
from .rollout import Rollout

Ended = Mapping[int, Episode | None]


@runtime_checkable
class PacedEnvs(Envs, Protocol):
    # Runs of envs that can be stepped apart from the others. In the end all must be equally far.
    shards: Sequence[range]

    def start_step(self, shard: range, actions: Array) -> None: ...

    def start_reset(self, shard: range, starts: Mapping[int, EpisodeStart]) -> None: ...

    def finish_some(self) -> dict[range, Ended]:
        """Wait for at least one shard. For each that is done, the envs that need a reset."""


def acts_row_by_row(policy: Policy, count: int) -> bool:
    """Whether each env's action is sure to follow from its own row alone, rounding included."""
    kinds = [type(each) for each in policy.modules() if isinstance(each, Policy)]
    is_ours = all(each.__module__.startswith("drillbook.") for each in kinds)
    return is_ours and not is_eager_on(policy, count)


def fill_at_own_pace(
    rollout: Rollout,
    envs: PacedEnvs,
    policy: Policy,
    hidden_states: Array,
    noise: Array,
    close_episodes: Callable[[int, Ended], Mapping[int, EpisodeStart]],
) -> float:
    """Returns the seconds that the envs took. `close_episodes` says how the next ones begin."""
    latest, first, act = envs.latest, envs.indices.start, policy.actor_with(hidden_states)
    rows = {each: slice(each.start - first, each.stop - first) for each in envs.shards}
    times, stepping, resetting = dict.fromkeys(rows, 0), set[range](), set[range]()
    # The policy always gets all rows, as a batch of another size would round differently.
    observations, present_noise = rollout.observations[0].copy(), noise[0].copy()
    acting, began = 0.0, time.perf_counter()
    while True:
        busy = stepping | resetting
        if ready := [each for each in rows if each not in busy and times[each] < len(noise)]:
            acting -= time.perf_counter()
            for shard in ready:
                at = times[shard], rows[shard]
                observations[at[1]] = rollout.observations[at] = latest.observation[at[1]]
                present_noise[at[1]] = noise[at]
            before = hidden_states.copy()
            actions = act(observations, present_noise)
            env_actions = policy.to_env(actions)
            acting += time.perf_counter()
            for shard in ready:
                t, own = times[shard], rows[shard]
                envs.start_step(shard, env_actions[own])
                rollout.actions[t, own] = actions[own]
                rollout.hidden_states[t + 1, own] = before[own] = hidden_states[own]
            hidden_states[:] = before
            stepping.update(ready)
        elif not busy:
            break
        for shard, ended in envs.finish_some().items():
            resetting.discard(shard)
            if shard in stepping:
                stepping.remove(shard)
                rollout.rewards[times[shard], rows[shard]] = latest.reward[rows[shard]]
                if ended:
                    envs.start_reset(shard, close_episodes(times[shard], ended))
                    resetting.add(shard)
                times[shard] += 1
    rollout.endings.sort(key=lambda each: (each.time, each.index))
    rollout.final_observations = dict(sorted(rollout.final_observations.items()))
    return time.perf_counter() - began - acting
