"""What a callback is, and what it sees of the run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ....contracts import Episode, Metrics, State

if TYPE_CHECKING:
    from ....algos.policy import Policy
    from ...config.schema import RunConfig
    from ..progress import Progress


class CutShortError(Exception):
    """Raised on every rank when a callback gives way to a signal. A resume calls it again."""


@dataclass
class Run:
    config: RunConfig
    run_dir: Path
    policy: Policy
    progress: Progress
    # This iteration's row. What a callback adds to it is logged.
    metrics: Metrics = field(default_factory=dict)
    steps_before: int = 0
    # Those that ended in this iteration, on any rank.
    episodes: list[Episode] = field(default_factory=list)
    # Whether a signal has been kept waiting for long enough.
    is_cut_short: Callable[[], bool] = lambda: False

    @property
    def steps(self) -> int:
        return self.progress.steps

    def passed_multiple_of(self, steps: int) -> bool:
        return steps > 0 and self.steps // steps > self.steps_before // steps

    def finish(self, reason: str = "a callback asked for it") -> None:
        """End the run after this iteration, as finished."""
        self.progress.request = (reason, self.config.budget)


class Callback:
    """Override what you need. Yours run on rank 0 only, so they must not change the weights."""

    def on_start(self, run: Run) -> None:
        """Called before the first iteration. What it adds to `run.metrics` is a row at step 0."""

    def on_iteration(self, run: Run) -> None:
        """Called after each iteration, or whenever `every` more steps have passed."""

    def on_finish(self, run: Run) -> None:
        """Called once, before the last row. The trained run has been saved by then."""

    def state_dict(self) -> State:
        """What a resumed run must get back: tensors, arrays and plain data."""
        return {}

    def load_state_dict(self, state: State) -> None:
        pass
