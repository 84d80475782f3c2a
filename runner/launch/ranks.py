"""The communicator as the runner sees it, and the one for a single rank."""

from collections.abc import Sequence
from typing import Protocol

from ...contracts import Array, Communicator, T


class Ranks(Communicator, Protocol):
    # The rank's number on its own host.
    local_rank: int

    def announce_failure(self, error: BaseException) -> None:
        """See to it that the job's first failure is told once. Returns on rank 0 only."""


class Solo:
    rank = 0
    local_rank = 0
    size = 1
    waited = 0.0

    def sum(self, values: Array) -> Array:
        return values

    def gather(self, value: T) -> list[T]:
        return [value]

    def scatter(self, values: Sequence[T]) -> T:
        return values[0]

    def broadcast(self, value: T) -> T:
        return value

    def announce_failure(self, error: BaseException) -> None:
        """The exception is on its way to the caller, who tells of it."""
