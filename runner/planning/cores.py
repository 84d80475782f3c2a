"""How the jobs of a sweep share a budget of cores, and the GPUs."""

import itertools
from collections.abc import Sequence

from ..config.schema import RunConfig


def cores_of(config: RunConfig) -> int:
    return config.launcher.ranks * (config.launcher.threads or 1) + _env_workers(config)


def fair_threads(configs: Sequence[RunConfig], cores: int) -> int:
    """The torch threads of each rank with which all these jobs run at once, or else 1."""
    left = cores - sum(map(_env_workers, configs))
    return max(left // sum(each.launcher.ranks for each in configs), 1)


def first_free_gpu(config: RunConfig, running: Sequence[tuple[int, RunConfig]]) -> int:
    """Counted as if there were no end to them. A rank takes its number modulo the real count."""
    taken = {first + rank for first, other in running for rank in range(_gpu_ranks(other))}
    starts = itertools.count(step=_gpu_ranks(config) or 1)
    return next(at for at in starts if taken.isdisjoint(range(at, at + _gpu_ranks(config))))


def _gpu_ranks(config: RunConfig) -> int:
    return config.launcher.ranks if config.device in ("auto", "cuda") else 0


def _env_workers(config: RunConfig) -> int:
    return config.launcher.ranks * config.workers_per_rank
