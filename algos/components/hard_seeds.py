"""Plays failed episodes again, until they are solved."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...contracts import EpisodeStart, Metrics
from ..component import Component
from ..data.rollout import Ending
from ..options import HardSeedsConfig


class HardSeeds(Component):
    def __init__(self, config: HardSeedsConfig) -> None:
        self._config = config
        self.seeds: list[int] = []

    def choose_start(self, index: int, start: EpisodeStart) -> EpisodeStart:
        rng = np.random.default_rng([start.seed, 1])  # The env may draw from the seed itself.
        if self.seeds and rng.random() < self._config.probability:
            return replace(start, seed=self.seeds[rng.integers(len(self.seeds))])
        return start

    def observe_episodes(self, endings: Sequence[Ending]) -> Metrics:
        seeds = dict.fromkeys(self.seeds)
        for ending in endings:
            if self._has_failed(ending):
                seeds.setdefault(ending.start.seed)
            else:
                seeds.pop(ending.start.seed, None)
        self.seeds = list(seeds)[-self._config.capacity :]
        return {"hard_seeds": len(self.seeds)}

    def _has_failed(self, ending: Ending) -> bool:
        if self._config.below is not None:
            return ending.episode.score < self._config.below
        success = ending.episode.success
        return ending.terminated if success is None else success < 1
