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
from ..progress import summarize
from .base import Callback, CutShortError, Run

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
        make_envs: Callable[[EnvConfig, range], Envs],
        close_envs: Callable[[], None],
    ) -> None:
        self._config, self._collector, self._comm = config, collector, comm
        self._make_envs, self._close_envs = make_envs, close_envs
        # None on a rank that plays no episodes, and until the end without `eval.every`.
        self._envs = collector.envs if config.eval.on_training_env else None
        # The return and the steps of a final evaluation that was the best. It is kept apart, so
        # that the stopping rules of an extended run see what an unbroken run's would.
        self._best_final: tuple[float, int] | None = None
        # What each rank's own env carries on, such as a counter, as of the latest evaluation.
        self._cores: list[State] = []
        if config.eval.every and not config.eval.on_training_env:
            self._open_envs()

    def on_iteration(self, run: Run) -> None:
        if run.passed_multiple_of(run.config.eval.every):
            run.progress.note_evaluation(score := self._evaluate(run))
            self._cores = self._comm.gather(self._own_cores())
            if self._best_final and score > self._best_final[0]:
                self._best_final = None
            if self._best_final:
                run.progress.best_steps = self._best_final[1]

    def on_finish(self, run: Run) -> None:
        if "eval/return" in run.metrics:
            return
        try:
            score = self._evaluate(run, is_alone=not run.config.eval.every)
        except Exception as error:
            error.add_note("This is in the final evaluation. The trained run has been saved.")
            raise
        best = self._best_final[0] if self._best_final else run.progress.best_return
        if best is None or score > best:
            self._best_final, run.progress.best_steps = (score, run.steps), run.steps

    def state_dict(self) -> State:
        state = {"best_final": self._best_final, "cores": self._cores}
        return {key: value for key, value in state.items() if value}

    def load_state_dict(self, state: State) -> None:
        self._best_final, self._cores = state.get("best_final"), state.get("cores", [])
        cores = dict(enumerate(self._cores)).get(self._comm.rank)
        if cores and (envs := self._own_envs()):
            envs.load_state_dict(
                {envs.indices.start: {"wrappers": {}, "cores": cores, "episode": None}}
            )

    def _own_envs(self) -> Envs | None:
        return None if self._config.eval.on_training_env or self._config.env.batched else self._envs

    def _own_cores(self) -> State:
        envs = self._own_envs()
        return dict(envs.state_dict()[envs.indices.start]["cores"]) if envs else {}

    def _open_envs(self) -> None:
        config, rank = self._config, self._comm.rank
        if rank < len(indices := indices_to_evaluate_on(config)):
            # Every rank makes the same env, but a batched one may take its only seed when made.
            index = config.num_envs + (rank if config.env.batched else 0)
            env = config.evaluation_env.at(indices[rank])
            self._envs = self._make_envs(env, range(index, index + 1))
            if config.env.per_env:
                spaces = {0: self._collector.envs.spaces, index: self._envs.spaces}
                check_alike(config.env, spaces)

    def _evaluate(self, run: Run, is_alone: bool = False) -> float:
        """With `is_alone`, the training envs make way: a simulator may exist only once."""
        config, comm = run.config.eval, self._comm
        wrappers = comm.broadcast(self._collector.envs.wrapper_state(0) if comm.rank == 0 else {})
        if is_alone and not config.on_training_env:
            self._close_envs()
            comm.broadcast(comm.gather(None))
            self._open_envs()
        parts = comm.broadcast(comm.gather(self._play(run, wrappers)))
        if None in parts:
            raise CutShortError
        if config.on_training_env:  # Also on a rank that played none, or ranks would matter.
            self._collector.abandon_episodes()
        episodes = [each for part in parts for each in part or ()]

        if comm.rank == 0:
            warn_of_capped(episodes, config.max_steps)
        summary = summarize(episodes, run.config.log.info)
        summary["return_std"] = pstdev(each.score for each in episodes)
        if "return_before" in summary:
            summary["return_before_std"] = pstdev(each.return_before or 0 for each in episodes)
        run.metrics |= {f"eval/{name}": value for name, value in summary.items()}
        return summary["return"]

    def _play(self, run: Run, wrappers: State) -> list[ScoredEpisode] | None:
        """This rank's share, or None if a signal cut it short."""
        config, comm = run.config.eval, self._comm
        players = comm.size if config.on_training_env else len(indices_to_evaluate_on(run.config))
        seeds = shard(evaluation_seeds(run.config), comm.rank, players)
        if not (self._envs and seeds):
            return []

        def heed_signals(*_: object) -> None:
            if run.is_cut_short():
                raise CutShortError

        played = None
        self._envs.adopt_wrappers(wrappers)
        with global_randomness_kept(), contextlib.suppress(CutShortError):
            played = play_episodes(
                self._envs, run.policy, seeds, config.deterministic, config.max_steps, heed_signals
            )
        self._envs.adopt_wrappers(None)
        return played
