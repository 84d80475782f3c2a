"""Every key of the `sweep:` section, with its type, default and meaning."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...contracts import ConfigError, Count, CountOrZero, Fraction, Section


@dataclass(frozen=True, kw_only=True)
class Interval(Section):
    low: float
    """The smallest value."""
    high: float
    """The largest value."""
    log: bool = False
    """Draw evenly on a logarithmic scale."""
    integer: bool = False
    """Draw whole numbers only."""


@dataclass(frozen=True, kw_only=True)
class SearchConfig(Section):
    space: dict[str, Interval | list[Any]]
    """The keys to search, each with an interval or a list of choices."""
    trials: Count = 20
    """How many settings to try. Each runs every job of the grid."""
    parallel: Count = 1
    """Trials that are proposed together, and can run side by side."""
    seed: CountOrZero = 0
    """The proposals follow from it and from the results so far."""
    pruner: Literal["median", "halving", "hyperband", "none"] = "median"
    """Which of Optuna's pruners ends the trials that fall behind."""
    startup_trials: CountOrZero = 5
    """No trial is pruned until this many are complete."""
    prune_after: Fraction = 0.3
    """The share of its budget that every trial gets, in tenths."""

    def __post_init__(self) -> None:
        if not self.space:
            raise ConfigError("it is empty. Name a key to search.", "sweep.search.space")
        for key, values in self.space.items():
            if fault := _fault_in(values):
                raise ConfigError(fault, f"sweep.search.space.{key}")


def _fault_in(values: Interval | list[Any]) -> str | None:
    if isinstance(values, list):
        return None if values else "it has no choices. List some."
    if values.low >= values.high:
        return "low must be below high."
    if values.log and values.low <= 0:
        return "a logarithmic scale needs low above 0."
    if values.integer and (values.low % 1 or values.high % 1):
        return "with `integer`, low and high must be whole numbers."
    return None


@dataclass(frozen=True, kw_only=True)
class SweepConfig(Section):
    grid: dict[str, list[Any]] = field(default_factory=dict)
    """Keys or groups, each with its values. Every combination is a job."""
    paired: list[dict[str, Any]] = field(default_factory=list)
    """Settings whose values belong together. Each is combined with the whole grid."""
    cores: Count | None = None
    """How many cores the jobs may use at once. By default all of the machine's."""
    search: SearchConfig | None = None
    """An Optuna search for the setting whose runs end best, by the `objective`."""
