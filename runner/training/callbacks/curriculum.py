"""Draws the lessons that episodes start with, and moves on as they are passed."""

from dataclasses import asdict
from statistics import fmean

import numpy as np

from ....algos.algorithm import Algorithm
from ....algos.data.collector import Collector
from ....contracts import Array, Episode, RunError, State, derive_seed
from ...config.training_schema import CurriculumConfig
from ..start_order import StartOrder
from .base import Callback, Run


def lesson_probabilities(frontier: int, shares: list[float]) -> Array:
    """For the lessons up to `frontier`, which is the first that has not been passed."""
    if not frontier:
        return np.ones(1)
    probabilities = np.zeros(frontier + 1)
    probabilities[::-1][: len(shares)] = shares[: frontier + 1]
    probabilities[:-1] += max(1 - probabilities.sum(), 0) / frontier
    return probabilities


class Curriculum(Callback):
    """It runs on every rank, and all of them see the same episodes."""

    def __init__(
        self, config: CurriculumConfig, seed: int, collector: Collector, algorithm: Algorithm
    ) -> None:
        self._algorithm = algorithm
        self._config, self._seed, self._collector = config, seed, collector
        self._frontier = self._iterations = 0
        self._scores: list[list[float]] = [[] for _ in config.lessons]
        self._order = StartOrder()
        self._set_lesson(0)

    def on_iteration(self, run: Run) -> None:
        config = self._config
        ended = ((each, (each.lesson, self._score(each))) for each in run.episodes)
        for lesson, score in self._order.pass_on(ended, run.config.num_envs):
            self._scores[lesson] = [*self._scores[lesson], score][-config.window :]
        if self._frontier < len(config.lessons) and self._is_passed(self._frontier):
            self._frontier += 1
            if self._frontier == len(config.lessons) and config.finish:
                run.finish("the last lesson is passed")
        if not run.config.log.every or run.passed_multiple_of(run.config.log.every):
            self.on_finish(run)
        if not self._algorithm.imitated:
            self._iterations += 1
            if self._iterations % config.iterations == 0:
                self._draw_lesson()

    def on_finish(self, run: Run) -> None:
        run.metrics["curriculum/passed"] = self._frontier
        for number, scores in enumerate(self._scores):
            if scores:
                run.metrics[f"curriculum/{number}/{self._config.score}"] = fmean(scores)

    def state_dict(self) -> State:
        counters = {"frontier": self._frontier, "iterations": self._iterations}
        order = {"order": asdict(self._order)}
        return {**counters, **order, "scores": self._scores, "lesson": self._collector.lesson}

    def load_state_dict(self, state: State) -> None:
        self._frontier, self._iterations = state["frontier"], state["iterations"]
        self._scores, self._order = state["scores"], StartOrder(**state["order"])
        self._set_lesson(state["lesson"])

    def _score(self, episode: Episode) -> float:
        if self._config.score == "return":
            return episode.score
        if episode.success_any_step is None:
            raise RunError(
                "curriculum.score: an episode's info has no is_success. Put it there, or "
                "judge lessons by their return."
            )
        return episode.success or 0.0

    def _is_passed(self, lesson: int) -> bool:
        threshold, scores = self._config.threshold, self._scores[lesson]
        needed = threshold[lesson] if isinstance(threshold, list) else threshold
        return len(scores) >= self._config.window and fmean(scores) > needed

    def _draw_lesson(self) -> None:
        if self._frontier == len(self._config.lessons):
            self._set_lesson(self._frontier - 1)
            return
        probabilities = lesson_probabilities(self._frontier, self._config.shares)
        rng = np.random.default_rng(derive_seed(self._seed, "lesson", self._iterations))
        self._set_lesson(int(rng.choice(len(probabilities), p=probabilities)))

    def _set_lesson(self, lesson: int) -> None:
        self._collector.lesson, self._collector.options = lesson, self._config.lessons[lesson]
