"""How the jobs of a sweep share a budget of cores."""

from collections.abc import Sequence

from ..config.schema import RunConfig


def cores_of(config: RunConfig) -> int:
    return config.launcher.ranks * (config.launcher.threads or 1) + _env_workers(config)


def fair_threads(configs: Sequence[RunConfig], cores: int) -> int:
    """The torch threads of each rank with which all these jobs run at once, or else 1."""
    left = cores - sum(map(_env_workers, configs))
    return max(left // sum(each.launcher.ranks for each in configs), 1)


def _env_workers(config: RunConfig) -> int:
    return config.launcher.ranks * config.workers_per_rank
