"""What one timed run of either side yields."""

from dataclasses import dataclass


class BenchmarkError(Exception):
    """A side failed, or did other work than its workload states."""


@dataclass(frozen=True)
class Work:
    """What must be equal on both sides for their speeds to be comparable."""

    steps_per_iteration: float
    updates_per_iteration: float
    parameters: int


@dataclass(frozen=True)
class Measurement:
    steps_per_second: float
    startup_seconds: float
    work: Work
