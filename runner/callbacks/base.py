"""What a callback is, and what it sees of the run."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...contracts import Episode, Metrics, State

if TYPE_CHECKING:
    from ...algos.policy import Policy
    from ..config.schema import RunConfig
    from ..progress import Progress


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

    def on_iteration(self, run: Run) -> None:
        """Called after each iteration, or whenever `every` more steps have passed."""

    def on_finish(self, run: Run) -> None:
        """Called once, before the last row and the final checkpoint."""

    def state_dict(self) -> State:
        """What a resumed run must get back: tensors, arrays and plain data."""
        return {}

    def load_state_dict(self, state: State) -> None:
        pass
