"""What a logger is."""

from typing import Protocol

from ....contracts import Metrics


class Logger(Protocol):
    def write(self, row: Metrics, share_of_budget: float) -> None: ...

    def close(self, failed: bool) -> None: ...
