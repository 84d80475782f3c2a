"""A run's data set: its checks before the start, and each rank's part of it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...algos.data.dataset import Dataset, split
from ...algos.offline.config import OfflineConfig
from ...algos.q_learning.config import OffPolicyConfig
from ...contracts import Communicator, ConfigError, Spaces, shard
from ..config.schema import RunConfig
from ..config.without_training import has_env
from ..datasets.reading import read_data

if TYPE_CHECKING:
    from ...algos.policy import Policy

log = logging.getLogger(__name__)


class DataCheck:
    """One reading serves all the jobs of a sweep that ask the same of it."""

    def __init__(self) -> None:
        self._read: dict[str, tuple[Spaces, int]] = {}

    def spaces(
        self, config: RunConfig, from_start: bool, check_env: Callable[[], Spaces]
    ) -> Spaces:
        """The env's, which `check_env` gives, or else the data's."""
        _check_use(config)
        given = check_env() if has_env(config) else None
        if given and not reads_data(config, from_start):
            return given
        if (asked := repr((config.data, given, _needs_rewards(config)))) not in self._read:
            data, _ = read_data(config.data, given, _needs_rewards(config))
            self._read[asked] = data.spaces, data.steps
        spaces, steps = self._read[asked]
        if steps < 2 * config.launcher.ranks:
            raise ConfigError(f"{steps} steps are too few to learn from.", "data.path")
        if not given:
            config.algo.check(spaces)
        return spaces


def _check_use(config: RunConfig) -> None:
    algo, data = config.algo, config.data
    if isinstance(algo, OfflineConfig):
        if not data.path:
            raise ConfigError(f"{algo.name} learns from a log. Name its file.", "data.path")
    elif not has_env(config):
        raise ConfigError(
            f"{algo.name} needs one to play on. Name it, or learn from the data alone with "
            "algo=bc, td3_bc or iql.",
            "env",
        )
    elif data.path and not (_takes_logged_steps(config) or config.init_from):
        raise _unused(config)


def reads_data(config: RunConfig, from_start: bool) -> bool:
    """Other learners need it only to take over an offline run's weights."""
    learns_from_it = isinstance(config.algo, OfflineConfig) or _takes_logged_steps(config)
    return bool(config.data.path) and (learns_from_it or from_start)


def check_offline_source(config: RunConfig, source: Policy, make: Callable[[], Policy]) -> bool:
    """Whether `init_from` is an offline run. `make` gives this run's policy."""
    from ...algos.offline.handover import needs_refit, why_unfit  # These import torch.
    from ...algos.offline.policy import OfflinePolicy

    if not isinstance(source, OfflinePolicy):
        if config.data.path and not reads_data(config, from_start=False):
            raise _unused(config)
        return False
    if cause := why_unfit(source, policy := make()):
        raise ConfigError(f"{config.init_from} {cause}", "init_from")
    if needs_refit(source, policy) and not config.data.path:
        raise ConfigError(
            "the actor of init_from is fitted to this one on it. Name it.", "data.path"
        )
    return True


def _unused(config: RunConfig) -> ConfigError:
    return ConfigError(
        f"{config.algo.name} would not learn from it. Use bc, td3_bc or iql, or else sac, td3, "
        "ddpg or dqn without hindsight.",
        "data.path",
    )


def _takes_logged_steps(config: RunConfig) -> bool:
    return isinstance(config.algo, OffPolicyConfig) and not config.algo.her.enabled


def _needs_rewards(config: RunConfig) -> bool:
    algo = config.algo
    return algo.needs_rewards if isinstance(algo, OfflineConfig) else _takes_logged_steps(config)


@dataclass(frozen=True)
class RankData:
    own: Dataset
    held_out: Dataset | None
    # Whether an online learner is to sample it beside its replay.
    joins_replay: bool


def deal_data(
    config: RunConfig,
    spaces: Spaces | None,
    comm: Communicator,
    recorded: dict[str, Any] | None,
    record: Callable[..., None],
) -> RankData:
    """Only rank 0 reads the file, so other hosts need not have it. `recorded` is run.json's."""
    parts: list[Dataset] = []
    held_out = None
    if comm.rank == 0:
        data, facts = read_data(config.data, spaces, _needs_rewards(config))
        if recorded and recorded["sha256"] != facts["sha256"]:
            raise ConfigError(
                f"{config.data.path} holds other data than this run has learned from. Put that "
                "back, or start a new run with init_from=DIR.",
                "data.path",
            )
        record(data=facts)
        log.info(_described(data, facts))
        if isinstance(config.algo, OfflineConfig):
            data, held_out = split(data, config.data.holdout, config.algo.best_share)
        spans = (shard(range(data.steps), rank, comm.size) for rank in range(comm.size))
        parts = [data.between(each.start, each.stop) for each in spans]
    own = comm.scatter([each.compact() for each in parts]) if comm.size > 1 else parts[0]
    return RankData(own, comm.broadcast(held_out), _takes_logged_steps(config))


def _described(data: Dataset, facts: dict[str, Any]) -> str:
    """So that a column which was missed, or actions of the wrong kind, show at once."""
    mean = f", with a mean return of {facts['mean_return']:.5g}" if "mean_return" in facts else ""
    return (
        f"The data has {facts['steps']:,} steps in {facts['episodes']:,} episodes{mean}. "
        f"{facts['terminated']:,} of them terminate. The actions are {data.spaces.action}."
    )
