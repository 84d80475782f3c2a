"""Plays whole episodes from fixed seeds, to score a policy."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..contracts import Array, Envs, Episode, EpisodeStart, derive_seed
from .policy import Policy
from .spaces import storage_dtype

# Called after each step of each episode: its seed, the observation, the action and the reward.
StepObserver = Callable[[int, Array, Array, float], None]


@dataclass(frozen=True)
class ScoredEpisode(Episode):
    seed: int
    # Whether it was stopped at `max_steps`.
    capped: bool
    # Of a policy that adapts, the return in the same episode before it did.
    return_before: float | None = None


def play_episodes(
    envs: Envs,
    policy: Policy,
    seeds: Sequence[int],
    deterministic: bool,
    max_steps: int,
    observer: StepObserver | None = None,
) -> list[ScoredEpisode]:
    """One episode for each seed, in their order, whichever env happens to play it.

    A policy that adapts plays it before and after, which gives its `return_before`.
    """
    policy = policy.fitted_to(envs.spaces) or policy  # A team may have another size here.
    count, played = len(envs.indices), []
    for first in range(0, len(seeds), count):
        batch = seeds[first : first + count]
        # Envs are stepped together, so spare ones play along and are ignored.
        padded = [*batch, *[batch[0]] * (count - len(batch))]
        starts = [EpisodeStart(seed, policy.evaluation_options(seed)) for seed in padded]
        play = partial(_play_round, envs, starts, len(batch), deterministic, max_steps)
        adapted = policy.adapted(envs, padded)
        episodes = play(adapted or policy, observer)
        if adapted:
            pairs = zip(episodes, play(policy, None), strict=True)
            episodes = [dataclasses.replace(one, return_before=other.score) for one, other in pairs]
        played += episodes
    return played


def _play_round(
    envs: Envs,
    starts: Sequence[EpisodeStart],
    count: int,
    deterministic: bool,
    max_steps: int,
    policy: Policy,
    observer: StepObserver | None,
) -> list[ScoredEpisode]:
    padded = [each.seed for each in starts]
    seeds = padded[:count]
    envs.reset(dict(zip(envs.indices, starts, strict=True)))
    hidden_states = policy.initial_hidden_state(len(padded))
    act = policy.actor_with(hidden_states)
    generators = [np.random.default_rng(derive_seed(seed, "noise")) for seed in padded]
    layout = storage_dtype(envs.spaces.observation)
    results: dict[int, ScoredEpisode] = {}
    for step in range(max_steps):
        if not (step and deterministic):
            noise = np.concatenate([policy.draw_noise(each, 1) for each in generators])
            noise *= not deterministic
        observations = envs.latest.observation.copy()
        actions = policy.to_env(act(observations.astype(layout), noise))
        ended = envs.step(actions)
        for slot, (index, seed) in enumerate(zip(envs.indices, seeds, strict=False)):
            if slot in results:
                continue
            if observer:
                observer(seed, observations[slot], actions[slot], float(envs.latest.reward[slot]))
            episode = ended.get(index)
            if episode or step + 1 == max_steps:
                fields = dataclasses.asdict(episode or envs.so_far(index))
                results[slot] = ScoredEpisode(**fields, seed=seed, capped=not episode)
        # A lost life, or an env that is done. Also after the last step: an env that is left at
        # an end would take the next round's reset for the continuation of this one.
        if ended:
            own = {index: starts[index - envs.indices.start] for index in ended}
            envs.reset(
                {i: EpisodeStart(derive_seed(s.seed, step), s.options) for i, s in own.items()}
            )
            hidden_states[[index - envs.indices.start for index in ended]] = 0
        if len(results) == len(seeds):
            break
    return [results[slot] for slot in range(len(seeds))]
