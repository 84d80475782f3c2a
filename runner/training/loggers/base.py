"""What a reporter is."""

from typing import Protocol

from ....contracts import Metrics


class Reporter(Protocol):
    def write(self, row: Metrics, share_of_budget: float) -> None: ...

    def close(self, failed: bool) -> None: ...
