"""Plays failed episodes again, until they are solved."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...contracts import Communicator, EpisodeStart
from ..data.rollout import Ending
from ..options import HardSeedsConfig


class HardSeeds:
    """Every rank holds the same seeds, which change only between rollouts."""

    def __init__(self, config: HardSeedsConfig) -> None:
        self._config = config
        self.seeds: list[int] = []

    def choose(self, index: int, start: EpisodeStart) -> EpisodeStart:
        rng = np.random.default_rng([start.seed, 1])  # The env may draw from the seed itself.
        if self.seeds and rng.random() < self._config.probability:
            return replace(start, seed=self.seeds[rng.integers(len(self.seeds))])
        return start

    def update(self, endings: Sequence[Ending], comm: Communicator) -> None:
        own = [(each.time, each.index, each.start.seed, self._has_failed(each)) for each in endings]
        pooled = comm.broadcast(sorted(each for part in comm.gather(own) for each in part))
        seeds = dict.fromkeys(self.seeds)
        for _, _, seed, has_failed in pooled:
            if has_failed:
                seeds.setdefault(seed)
            else:
                seeds.pop(seed, None)
        self.seeds = list(seeds)[-self._config.capacity :]

    def _has_failed(self, ending: Ending) -> bool:
        if self._config.below is not None:
            return ending.episode.score < self._config.below
        success = ending.episode.success
        return ending.terminated if success is None else success < 1
