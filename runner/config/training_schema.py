"""What goes on beside the learning: evaluation, stopping, lessons, checkpoints and logs."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...contracts import (
    ConfigError,
    Count,
    CountOrZero,
    Fraction,
    NonNegative,
    Positive,
    Section,
)


@dataclass(frozen=True, kw_only=True)
class EvalConfig(Section):
    every: CountOrZero = 0
    """Steps between evaluations, or 0 for none. If there are any, the final policy gets one."""
    final: bool = True
    """Evaluate the final policy even if `every` is 0. The training envs are closed first."""
    episodes: Count = 10
    """Episodes of one evaluation. Their seeds are the same each time."""
    seed: CountOrZero | None = None
    """The first episode's seed; the others count up from it. By default it follows from `seed`."""
    deterministic: bool = True
    """Take the deterministic (greedy) actions, or else sample them."""
    max_steps: Count = 30_000
    """An episode is stopped and scored after this many steps."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the evaluation envs, on top of `env.kwargs`."""
    on_training_env: bool = False
    """Use the training envs, whose episodes then start afresh: for a one-of-a-kind simulator."""

    def __post_init__(self) -> None:
        if self.on_training_env and self.kwargs:
            raise ConfigError(
                "the training envs already have their arguments. Drop eval.on_training_env.",
                "eval.kwargs",
            )

    @property
    def enabled(self) -> bool:
        return self.final or self.every > 0


@dataclass(frozen=True, kw_only=True)
class StopConfig(Section):
    mean_return: float | None = None
    """Finish at this return: the evaluation's with `eval.every`, or else a full log window's."""
    score: float | None = None
    """Finish when `objective.metric` reaches this, within the objective's limits."""
    episodes: Count | None = None
    """Finish after this many training episodes."""
    seconds: Positive | None = None
    """Finish after this many seconds of training."""
    patience: Count | None = None
    """Finish after this many evaluations in a row without a new best."""


@dataclass(frozen=True, kw_only=True)
class CurriculumConfig(Section):
    lessons: list[dict[str, Any]] = field(default_factory=list)
    """The env's reset options for each lesson, from the easiest on. Evaluation gives none."""
    score: Literal["success_rate", "return"] = "success_rate"
    """What a lesson is judged by."""
    threshold: float | list[float] = 0.9
    """The mean score that passes a lesson, or one for each."""
    window: Count = 20
    """How many of a lesson's latest episodes that mean is over."""
    shares: list[Fraction] = field(default_factory=lambda: [0.25, 0.25, 0.5])
    """The probabilities of the first lesson not yet passed, of the one before it, and so on. What
    is left over is spread over those that are passed."""
    iterations: Count = 5
    """Iterations from one draw of a lesson to the next. Those that imitate do not count."""
    finish: bool = True
    """Finish when the last lesson is passed, or else stay with that one."""

    def __post_init__(self) -> None:
        if isinstance(self.threshold, list) and len(self.threshold) != len(self.lessons):
            raise ConfigError(
                f"it lists {len(self.threshold)}, for {len(self.lessons)} lessons. Give one for "
                "each, or one number for all.",
                "curriculum.threshold",
            )
        if not self.shares or not self.shares[0] or sum(self.shares) > 1 + 1e-9:
            raise ConfigError(
                "they must begin above 0, and add up to at most 1.", "curriculum.shares"
            )


@dataclass(frozen=True, kw_only=True)
class CheckpointConfig(Section):
    every: CountOrZero = 100_000
    """Steps between checkpoints, or 0 for none. The best and the final one are always saved."""
    seconds: NonNegative = 180.0
    """After this long without a checkpoint, an interim one is saved. 0 for never."""
    keep: Count = 3
    """How many of the newest checkpoints stay, beside the best and each that finished the run."""


@dataclass(frozen=True, kw_only=True)
class LogConfig(Section):
    every: CountOrZero = 0
    """Steps between metrics rows, or 0 for a row in every iteration."""
    window: Count = 100
    """How many of the latest episodes `episode/*` averages."""
    info: list[str] = field(default_factory=list)
    """Numbers in `info` to log as `info/*` and in monitor.csv: last, sum and maximum."""
    tensorboard: bool = False
    """Also write TensorBoard's event files."""
