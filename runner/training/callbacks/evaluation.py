"""Scores the policy during training, without touching the training stream."""

import contextlib
import logging
import random
from collections.abc import Callable, Iterator, Sequence
from statistics import pstdev

import numpy as np
import torch

from ....algos.data.collector import Collector
from ....algos.evaluation import ScoredEpisode, play_episodes
from ....contracts import Communicator, Envs, State, derive_seed, shard
from ....envs.alike import check_alike
from ....envs.config import EnvConfig
from ...config.env_indices import indices_to_evaluate_on
from ...config.schema import RunConfig
from ..episode_metrics import rate_intervals, summarize
from .base import Callback, CutShortError, Run

log = logging.getLogger(__name__)


def evaluation_seeds(config: RunConfig) -> range:
    first = derive_seed(config.seed, "evaluation") if config.eval.seed is None else config.eval.seed
    return range(first, first + config.eval.episodes)


def evaluation_env_seed(config: RunConfig) -> int:
    """What the evaluation's env is made with. It may draw its parameters then, or its only seed."""
    if config.eval.seed is None:
        return config.env_seed
    # An env adds its index, which for this one is `num_envs`. That is not to matter either.
    return derive_seed(config.eval.seed, "envs") + 2**30 - config.num_envs


def warn_of_capped(episodes: Sequence[ScoredEpisode], max_steps: int) -> None:
    if capped := sum(each.capped for each in episodes):
        log.warning(
            "%d of %d evaluation episodes had not ended, and were cut at eval.max_steps=%d.",
            *(capped, len(episodes), max_steps),
        )


@contextlib.contextmanager
def global_randomness_kept() -> Iterator[None]:
    """A user's learner may draw from the same global generators as its policy."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class Evaluation(Callback):
    """The episodes are shared out over the ranks."""

    def __init__(
        self,
        config: RunConfig,
        collector: Collector,
        comm: Communicator,
        make_envs: Callable[[EnvConfig, range, int], Envs],
        close_envs: Callable[[], None],
    ) -> None:
        self._config, self._collector, self._comm = config, collector, comm
        self._make_envs, self._close_envs = make_envs, close_envs
        # Its own. None on a rank that plays no episodes, and until the end without `eval.every`.
        self._envs: Envs | None = None
        # What each rank's own env carries on, such as a counter, as of the latest evaluation.
        self._cores: list[State] = []
        if config.eval.every and not config.eval.on_training_env:
            self._open_envs()

    def on_start(self, run: Run) -> None:
        if not run.config.init_from:
            return
        config = run.config.eval
        # Without `eval.every`, a second env is made only if it is to differ from the first.
        differs = bool(config.kwargs) or config.seed is not None
        if differs and not (config.every or config.on_training_env):
            self._open_envs()
        self._evaluate(run, borrows=not (config.every or differs))
        self._cores = self._comm.gather(self._own_cores())

    def on_iteration(self, run: Run) -> None:
        if run.passed_multiple_of(run.config.eval.every):
            self._evaluate(run)
            run.progress.eval_return = run.metrics["eval/return"]
            self._cores = self._comm.gather(self._own_cores())

    def on_finish(self, run: Run) -> None:
        if "eval/return" in run.metrics:
            return
        try:
            self._evaluate(run, is_alone=not run.config.eval.every)
        except Exception as error:
            error.add_note("This is in the final evaluation. The trained run has been saved.")
            raise

    def state_dict(self) -> State:
        return {"cores": self._cores} if self._cores else {}

    def load_state_dict(self, state: State) -> None:
        self._cores = state.get("cores", [])
        cores = dict(enumerate(self._cores)).get(self._comm.rank)
        if cores and (envs := self._own_envs()):
            envs.load_state_dict(
                {envs.indices.start: {"wrappers": {}, "cores": cores, "episode": None}}
            )

    def _own_envs(self) -> Envs | None:
        return None if self._config.env.batched else self._envs

    def _own_cores(self) -> State:
        envs = self._own_envs()
        return dict(envs.state_dict()[envs.indices.start]["cores"]) if envs else {}

    def _open_envs(self) -> None:
        config, rank = self._config, self._comm.rank
        if rank < len(indices := indices_to_evaluate_on(config)):
            # Every rank makes the same env, but a batched one may take its only seed when made.
            index = config.num_envs + (rank if config.env.batched else 0)
            env = config.evaluation_env.at(indices[rank])
            self._envs = self._make_envs(env, range(index, index + 1), evaluation_env_seed(config))
            if config.env.per_env:
                spaces = {0: self._collector.envs.spaces, index: self._envs.spaces}
                check_alike(config.env, spaces)

    def _evaluate(self, run: Run, is_alone: bool = False, borrows: bool = False) -> None:
        """A simulator may exist only once: the training envs then make way, or are borrowed."""
        config, comm = run.config.eval, self._comm
        borrows |= config.on_training_env
        wrappers = comm.broadcast(self._collector.envs.wrapper_state(0) if comm.rank == 0 else {})
        if is_alone and not borrows:
            self._close_envs()
            comm.broadcast(comm.gather(None))
            self._open_envs()
        parts = comm.broadcast(comm.gather(self._play(run, wrappers, borrows)))
        if None in parts:
            raise CutShortError
        if borrows:  # Also on a rank that played none, or ranks would matter.
            self._collector.abandon_episodes()
        episodes = [each for part in parts for each in part or ()]

        if comm.rank == 0:
            warn_of_capped(episodes, config.max_steps)
        info_keys = run.config.log.info
        summary = summarize(episodes, info_keys) | rate_intervals(episodes, info_keys)
        summary["return_std"] = pstdev(each.score for each in episodes)
        if "return_before" in summary:
            summary["return_before_std"] = pstdev(each.return_before or 0 for each in episodes)
        run.metrics |= {f"eval/{name}": value for name, value in summary.items()}

    def _play(self, run: Run, wrappers: State, borrows: bool) -> list[ScoredEpisode] | None:
        """This rank's share, or None if a signal cut it short."""
        config, comm = run.config.eval, self._comm
        envs = self._collector.envs if borrows else self._envs
        players = comm.size if borrows else len(indices_to_evaluate_on(run.config))
        seeds = shard(evaluation_seeds(run.config), comm.rank, players)
        if not (envs and seeds):
            return []

        def heed_signals(*_: object) -> None:
            if run.is_cut_short():
                raise CutShortError

        played = None
        envs.adopt_wrappers(wrappers)
        with global_randomness_kept(), contextlib.suppress(CutShortError):
            played = play_episodes(
                envs, run.policy, seeds, config.deterministic, config.max_steps, heed_signals
            )
        envs.adopt_wrappers(None)
        return played
