"""Scores the policy during training, without touching the training stream."""

import contextlib
import logging
import random
from collections.abc import Iterator, Sequence
from statistics import pstdev

import numpy as np
import torch

from ...algos.collector import Collector
from ...algos.evaluation import ScoredEpisode, play_episodes
from ...contracts import Communicator, Envs, derive_seed, shard
from ..config.schema import RunConfig
from ..progress import summarize
from .base import Callback, Run

log = logging.getLogger(__name__)


def evaluation_seeds(config: RunConfig) -> range:
    first = derive_seed(config.seed, "evaluation")
    return range(first, first + config.eval.episodes)


def warn_of_capped(episodes: Sequence[ScoredEpisode], max_steps: int) -> None:
    if capped := sum(each.capped for each in episodes):
        log.warning(
            "%d of %d evaluation episodes had not ended, and were cut at eval.max_steps=%d.",
            *(capped, len(episodes), max_steps),
        )


@contextlib.contextmanager
def global_randomness_kept() -> Iterator[None]:
    """Training envs may draw from the same global generators as evaluation envs."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class Evaluation(Callback):
    """The episodes are shared out over the ranks. `envs` is None on a rank that gets none."""

    def __init__(self, envs: Envs | None, collector: Collector, comm: Communicator) -> None:
        self._envs = envs
        self._collector = collector
        self._comm = comm

    def on_iteration(self, run: Run) -> None:
        if run.passed_multiple_of(run.config.eval.every):
            self._evaluate(run)

    def on_finish(self, run: Run) -> None:
        if "eval/return" not in run.metrics:
            self._evaluate(run)

    def _evaluate(self, run: Run) -> None:
        config, comm = run.config.eval, self._comm
        seeds, played = shard(evaluation_seeds(run.config), comm.rank, comm.size), []
        if self._envs and seeds:
            with global_randomness_kept():
                played = play_episodes(
                    self._envs, run.policy, seeds, config.deterministic, config.max_steps
                )
        if config.on_training_env:  # Also on a rank that played none, or ranks would matter.
            self._collector.abandon_episodes()
        episodes = comm.broadcast([each for part in comm.gather(played) for each in part])

        if comm.rank == 0:
            warn_of_capped(episodes, config.max_steps)
        summary = summarize(episodes, run.config.log.info)
        summary["return_std"] = pstdev(each.score for each in episodes)
        if "return_before" in summary:
            summary["return_before_std"] = pstdev(each.info["return_before"] for each in episodes)
        run.metrics |= {f"eval/{name}": value for name, value in summary.items()}
        run.progress.note_evaluation(summary["return"])
