"""Says at a run's end how far it has come from its first episodes, and what has held it back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, pstdev

from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from .callbacks.base import Run
from .progress import Progress
from .signs import COMPARED_EPISODES, Signs

_FEWEST_EPISODES = 5  # Fewer may be alike by chance.
_EXPLODED_KL = 1.0
_SATURATED_SHARE = 0.8
_COLLAPSED_DISCRETE_ENTROPY = 0.05  # One action then has more than 99%.
_COLLAPSED_ENTROPY_PER_DIMENSION = -2.0  # A standard deviation of 0.03.
_Q_ERROR_IN_RETURNS = 3.0


@dataclass(frozen=True)
class Comparison:
    """The returns of a run's first episodes, and of as many of its last."""

    first: list[float]
    last: list[float]

    @classmethod
    def of(cls, progress: Progress) -> "Comparison | None":
        if progress.episodes < 2 or progress.signs.episodes != progress.episodes:
            return None
        count = min(max(progress.episodes // 4, 1), COMPARED_EPISODES, len(progress.window))
        first = [score for *_, score in progress.signs.first[:count]]
        return cls(first, [each.score for each in progress.window[-count:]])

    @property
    def spread(self) -> float:
        return max(pstdev(self.first), pstdev(self.last))

    @property
    def has_gained(self) -> bool:
        """By more than two standard errors."""
        error = math.hypot(pstdev(self.first), pstdev(self.last)) / math.sqrt(len(self.first))
        return fmean(self.last) - fmean(self.first) > 2 * error

    def as_data(self) -> dict[str, float]:
        return {"episodes": len(self.first), "first": fmean(self.first), "last": fmean(self.last)}


def causes(run: Run) -> list[str]:
    """A line for each fault of the env, or else for the first of the learning. None if healthy."""
    progress = run.progress
    learns = "updates" in progress.signs.latest
    plays = not run.config.algo.key_that_plays_no_episodes()
    if not (learns and plays and progress.signs.episodes == progress.episodes):
        return []
    comparison = Comparison.of(progress)
    return list(_of_the_env(run, comparison)) or list(_of_the_learning(run, comparison))[:1]


def _of_the_env(run: Run, comparison: Comparison | None) -> Iterator[str]:
    config, progress, signs = run.config, run.progress, run.progress.signs
    evaluation_has_ends = run.metrics.get("eval/length", math.inf) < config.eval.max_steps
    if not progress.episodes and not evaluation_has_ends:
        yield (
            f"No episode ended in {run.steps // config.num_envs:,} steps of an env. Have `step` "
            "return terminated or truncated, or set env.kwargs.max_episode_steps."
        )
    # A trained policy may get the best return every time.
    may_be_solved = config.init_from and signs.lowest_return != 0
    is_flat = signs.lowest_return == signs.highest_return and not may_be_solved
    if is_flat and progress.episodes >= _FEWEST_EPISODES:
        yield (
            f"The reward never varied: all {progress.episodes:,} episodes had the return "
            f"{signs.lowest_return:g}. Check that it depends on the actions. If it is sparse, "
            "reward progress too, or explore with algo.components=[rnd]."
        )
    is_bandit = run.metrics.get("episode/length") == 1 and comparison and comparison.has_gained
    if signs.observation_is_constant and not is_bandit:
        yield (
            "The observation was constant, so the policy cannot tell one state from another. "
            "Check what `reset` and `step` return."
        )


def _of_the_learning(run: Run, comparison: Comparison | None) -> Iterator[str]:
    config, signs = run.config, run.progress.signs
    if not signs.latest["updates"] and hasattr(config.algo, "warmup_steps"):
        yield "The run ended before its first update. Raise the budget, or lower algo.warmup_steps."
    # Harder lessons may pay less.
    if not comparison or len(comparison.first) < 2 or config.curriculum.lessons:
        return
    first, last = fmean(comparison.first), fmean(comparison.last)
    if comparison.has_gained:
        greedy = run.metrics.get("eval/return", math.inf)
        is_comparable = config.eval.deterministic and not config.eval.kwargs
        if is_comparable and greedy <= first and last - greedy > 2 * comparison.spread:
            yield (
                "The policy has gained only while it explores: with deterministic actions it "
                f"scores {greedy:.5g}. Train longer, or sample them with eval.deterministic=false."
            )
        return
    if signs.peak and signs.peak[0] - max(first, last) > 2 * comparison.spread > 0:
        yield (
            f"The return rose to {signs.peak[0]:.5g} by step {signs.peak[1]:,}, and fell back. "
            "Lower algo.lr. With eval.every, the best checkpoint is kept."
        )
    if not config.init_from:  # A trained policy may have nothing to gain.
        yield from (f"The return has not risen, and {each}" for each in _symptoms(run))


def _symptoms(run: Run) -> Iterator[str]:
    """Each is harmless in a run that learns. Causes come before their effects."""
    algo, signs, latest = run.config.algo, run.progress.signs, run.progress.signs.latest
    if signs.largest_kl > _EXPLODED_KL:
        yield f"an update moved the policy by a KL of {signs.largest_kl:.2g}. Lower algo.lr."
    if "start_q" in latest and _is_q_far_off(signs):
        yield (
            f"Q is {latest['start_q']:.3g} where the actual discounted return is "
            f"{latest['start_return']:.3g}. Lower algo.lr or algo.gamma."
        )
    if (share := latest.get("saturated_actions", 0)) > _SATURATED_SHARE:
        penalty = ", or raise algo.action_penalty" if hasattr(algo, "action_penalty") else ""
        yield f"{share:.0%} of the actions are saturated at their bounds. Lower algo.lr{penalty}."
    if latest.get("entropy", math.inf) < _collapsed_entropy(run):
        key = "target_entropy" if hasattr(algo, "target_entropy") else "entropy_coef"
        yield (
            f"the entropy has collapsed to {latest['entropy']:.2g}, so the policy no longer "
            f"explores. Raise algo.{key}, or lower algo.lr."
        )


def _is_q_far_off(signs: Signs) -> bool:
    """Past a time limit, the actual return goes on with Q, so the episodes' own set the scale."""
    actual = signs.latest["start_return"]
    scale = max(abs(signs.lowest_return), abs(signs.highest_return))
    return abs(signs.latest["start_q"] - actual) > max(_Q_ERROR_IN_RETURNS * scale, abs(actual) / 2)


def _collapsed_entropy(run: Run) -> float:
    space = run.policy.action_space
    if isinstance(space, Discrete | MultiDiscrete | MultiBinary):
        return _COLLAPSED_DISCRETE_ENTROPY
    if isinstance(space, Box):
        return _COLLAPSED_ENTROPY_PER_DIMENSION * math.prod(space.shape)
    return -math.inf
