"""What makes one policy better than another. Checkpoints, stopping rules and searches go by it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ...common.imports import suggest
from ...contracts import ConfigError, Section
from .training_schema import EvalConfig, LogConfig, StopConfig

_INFO_METRIC = re.compile(r"(eval/)?info/(?P<key>[^/]+?)(/last|/sum|/max)?(_low|_high)?")
_BOUNDS = ("", "_low", "_high")
_RATES = ("success_rate", "success_rate_at_end", "success_rate_any_step")
_OF_EPISODES = ("return", "length", *_RATES)
_OF_EVALUATIONS = (
    *("return", "return_std", "return_before", "return_before_std", "length"),
    *(rate + bound for rate in _RATES for bound in _BOUNDS),
)


@dataclass(frozen=True, kw_only=True)
class ObjectiveConfig(Section):
    metric: str = "eval/return"
    """The logged metric that is the score."""
    direction: Literal["max", "min"] = "max"
    """Whether a larger or a smaller score is better."""
    at_most: dict[str, float] = field(default_factory=dict)
    """Logged metrics, each with its upper limit. A score counts only within all limits."""
    at_least: dict[str, float] = field(default_factory=dict)
    """Logged metrics, each with its lower limit."""

    def __post_init__(self) -> None:
        for name, least in self.at_least.items():
            if least > self.at_most.get(name, math.inf):
                raise ConfigError(
                    f"{name} cannot be at least {least:g} and at most {self.at_most[name]:g}.",
                    "objective.at_least",
                )

    @property
    def is_default(self) -> bool:
        return self == ObjectiveConfig()

    @property
    def limited(self) -> list[str]:
        return [*self.at_most, *self.at_least]

    @property
    def metrics(self) -> list[str]:
        return [self.metric, *self.limited]

    @property
    def needs_evaluation(self) -> bool:
        return any(name.startswith("eval/") for name in self.metrics)

    @property
    def needs_episodes(self) -> bool:
        """Whether it reads means over the latest training episodes."""
        return any(name.startswith(("episode/", "info/")) for name in self.metrics)

    def info_keys(self, logged: list[str]) -> list[str]:
        """The keys of `info` that it reads, beside those that are `logged` anyway."""
        known = _names_of_info(logged)
        found = (_INFO_METRIC.fullmatch(name) for name in self.metrics if name not in known)
        return [each["key"] for each in found if each]

    def missing_in(self, row: Mapping[str, Any]) -> list[str]:
        """NaN counts as missing, as it does once it is in a file."""
        return [key for key in self.metrics if row.get(key) is None or not math.isfinite(row[key])]

    def excesses(self, row: Mapping[str, float]) -> list[float]:
        """By how much a row passes each limit. None is above 0 if it is within them."""
        return [
            *(row[name] - most for name, most in self.at_most.items()),
            *(least - row[name] for name, least in self.at_least.items()),
        ]

    def score_of(self, row: Mapping[str, Any]) -> float | None:
        """None if the row lacks a metric, or is outside a limit."""
        if self.missing_in(row) or max(self.excesses(row), default=0) > 0:
            return None
        return float(row[self.metric])

    def beats(self, score: float, other: float | None) -> bool:
        return other is None or (score > other if self.direction == "max" else score < other)

    @property
    def limits(self) -> list[str]:
        """In words, and in the order of `excesses`."""
        upper = [f"{name} at most {most:g}" for name, most in self.at_most.items()]
        lower = [f"{name} at least {least:g}" for name, least in self.at_least.items()]
        return upper + lower


def check_objective(
    objective: ObjectiveConfig,
    stop: StopConfig,
    evaluation: EvalConfig,
    log: LogConfig,
    has_callbacks: bool,
) -> None:
    """A user's callback may log any name, so with one a wrong name shows only in training."""
    for key in () if has_callbacks else ("metric", "at_most", "at_least"):
        for name in [objective.metric] if key == "metric" else getattr(objective, key):
            if fault := _fault_in(name, log.info + objective.info_keys(log.info)):
                raise ConfigError(fault, f"objective.{key}")
    if not objective.needs_evaluation or evaluation.every:
        return
    if not (objective.is_default or evaluation.final):
        raise ConfigError(
            "it goes by evaluations, and there are none. Set eval.every.", "objective"
        )
    waiting = {"patience": stop.patience, "score": stop.score}
    if objective.limited:
        waiting["mean_return"] = stop.mean_return
    for key, value in waiting.items():
        if value is not None:
            verb = "counts" if key == "patience" else "goes by"
            raise ConfigError(f"it {verb} evaluations. Set eval.every.", f"stop.{key}")


def _fault_in(name: str, info_keys: list[str]) -> str | None:
    """What a learner logs under `train/` is not known before it runs."""
    if name.startswith(("train/", "curriculum/", "time/", "env/")):
        return None
    known = [
        *("steps", "time", "sps", "episodes", *_names_of_info(info_keys)),
        *(f"episode/{each}" for each in _OF_EPISODES),
        *(f"eval/{each}" for each in _OF_EVALUATIONS),
    ]
    return None if name in known else f"{name} is not logged. {suggest(name, known)}"


def _names_of_info(keys: list[str]) -> list[str]:
    means = [f"info/{key}{part}" for key in keys for part in ("", "/last", "/sum", "/max")]
    return [*means, *(f"eval/{name}{bound}" for name in means for bound in _BOUNDS)]
