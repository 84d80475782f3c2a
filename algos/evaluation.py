"""Plays whole episodes from fixed seeds, to score a policy."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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


def play_episodes(
    envs: Envs,
    policy: Policy,
    seeds: Sequence[int],
    deterministic: bool,
    max_steps: int,
    observer: StepObserver | None = None,
) -> list[ScoredEpisode]:
    """One episode for each seed, in their order, whichever env happens to play it."""
    count, played = len(envs.indices), []
    for first in range(0, len(seeds), count):
        batch = seeds[first : first + count]
        played += _play_round(envs, policy, batch, deterministic, max_steps, observer)
    return played


def _play_round(
    envs: Envs,
    policy: Policy,
    seeds: Sequence[int],
    deterministic: bool,
    max_steps: int,
    observer: StepObserver | None,
) -> list[ScoredEpisode]:
    # Envs are stepped together, so spare ones play along and are ignored.
    padded = [*seeds, *[seeds[0]] * (len(envs.indices) - len(seeds))]
    envs.reset(
        {index: EpisodeStart(seed) for index, seed in zip(envs.indices, padded, strict=True)}
    )
    memory = policy.blank_memory(len(padded))
    act = policy.actor_with(memory)
    generators = [np.random.default_rng(derive_seed(seed, "noise")) for seed in padded]
    layout = storage_dtype(envs.spaces.observation)
    results: dict[int, ScoredEpisode] = {}
    for step in range(max_steps):
        noise = np.concatenate([policy.draw_noise(each, 1) for each in generators])
        observations = envs.latest.observation.copy()
        actions = policy.to_env(act(observations.astype(layout), noise * (not deterministic)))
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
            later = {i: derive_seed(padded[i - envs.indices.start], step) for i in ended}
            envs.reset({index: EpisodeStart(seed) for index, seed in later.items()})
            memory[[index - envs.indices.start for index in ended]] = 0
        if len(results) == len(seeds):
            break
    return [results[slot] for slot in range(len(seeds))]
