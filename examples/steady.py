"""A callback of your own. From this folder:

drillbook train eval.every=5000 'callbacks=[{_target_: steady.StopWhenSteady, at_least: 200}]'
"""

from typing import Any

import drillbook


class StopWhenSteady(drillbook.Callback):
    """Finishes the run once several evaluations in a row have reached a return."""

    def __init__(self, at_least: float, times: int = 3) -> None:
        self.at_least = at_least
        self.times = times
        self.streak = 0

    def on_iteration(self, run: drillbook.Run) -> None:
        if "eval/return" not in run.metrics:
            return
        self.streak = self.streak + 1 if run.metrics["eval/return"] >= self.at_least else 0
        run.metrics["eval/streak"] = self.streak
        if self.streak >= self.times:
            run.finish(f"{self.streak} evaluations in a row reached {self.at_least:g}")

    def state_dict(self) -> dict[str, Any]:
        return {"streak": self.streak}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.streak = state["streak"]
