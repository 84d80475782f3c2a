"""The communicator as the runner sees it, and the one for a single rank."""

from typing import Protocol

from ...contracts import Alone, Communicator


class Ranks(Communicator, Protocol):
    # The rank's number on its own host.
    local_rank: int

    def announce_failure(self, error: BaseException) -> None:
        """See to it that the job's first failure is told once. Returns on rank 0 only."""


class Solo(Alone):
    local_rank = 0

    def announce_failure(self, error: BaseException) -> None:
        """The exception is on its way to the caller, who tells of it."""
