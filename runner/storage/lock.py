"""Keeps other jobs out of a folder.

`flock` is exact, and the kernel lets go when a process ends. But some of a cluster's file systems
have none, and on others it holds within one node. So each holder also leaves a claim.
"""

import contextlib
import errno
import fcntl
import logging
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from ...contracts import ConfigError
from .atomic import check_writable
from .holders import SECONDS_BETWEEN_BEATS, SECONDS_OF_SILENCE, Claim, Holders

log = logging.getLogger(__name__)

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)


class FolderLock:
    """Runs and sweeps have the same kind, so they keep each other out too."""

    def __init__(self, folder: Path, key: str) -> None:
        """`key` is the one that chooses the folder."""
        self.file = folder / ".lock"
        self._folder, self._key, self._holders = folder, key, Holders(folder)

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        # Even an old claim is watched for some beats, as the hosts' clocks may differ.
        silent = self._silent_claims(at_least=3 * SECONDS_BETWEEN_BEATS)
        with contextlib.ExitStack() as stack:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context(self.file.open("a+"))
                # A reader's glance at the lock takes a moment, and must not count as a holder.
                if not any(_try_lock(lock, pause=0.05) for _ in range(5)):
                    raise self._in_use()
                own = stack.enter_context(self._holders.joined())
                # Of two that come at once, at least the later one sees the other's claim.
                others = [claim for claim in self._holders.claims() if claim.file != own]
                self._refuse_living(others, silent)
                for claim in others:
                    claim.file.unlink(missing_ok=True)
            except OSError as error:
                message = f"cannot write to {self._folder}: {error.strerror}. Choose another."
                raise ConfigError(message, self._key) from None
            _flock(lock, fcntl.LOCK_SH)  # Shared from here on, for our own rank 0.
            yield

    @contextlib.contextmanager
    def share(self) -> Iterator[None]:
        """Rank 0's hold, which lasts even if its parent dies first."""
        with self.file.open("a+") as lock, self._holders.joined():
            _flock(lock, fcntl.LOCK_SH)
            yield

    def is_held(self) -> bool:
        return self._is_flocked() or any(claim.is_alive() for claim in self._holders.claims())

    def is_held_by_successor(self, pid: int) -> bool:
        """Whether a process that held the folder, and has died, was replaced before that."""
        claims = self._holders.claims()
        return not any(claim.is_local and claim.holder.pid == pid for claim in claims) and any(
            claim.is_alive() for claim in claims
        )

    def refuse_if_held(self) -> None:
        silent = self._silent_claims(at_least=0)
        if self._is_flocked():
            raise self._in_use()
        self._refuse_living(self._holders.claims(), silent)

    def check_free(self) -> None:
        """Refuse, without touching anything, a folder that `hold` would refuse."""
        check_writable(self._folder, self._key)
        self.refuse_if_held()

    def _is_flocked(self) -> bool:
        # NFS grants this kind of lock only on a file that is open for writing.
        mode = "r+" if os.access(self.file, os.W_OK) else "r"
        with contextlib.suppress(OSError), self.file.open(mode) as lock:
            return not _try_lock(lock)
        return False

    def _silent_claims(self, at_least: float) -> list[Claim]:
        """Only its next beat tells a holder on another host from one that has just been killed."""
        if not (first := self._claims_from_elsewhere()) or self._is_flocked():
            return []
        left = max(claim.last_beat for claim in first) + SECONDS_OF_SILENCE - time.time()
        if (seconds := min(max(left, at_least), SECONDS_OF_SILENCE)) > 0:
            message = "%s was held on %s. Waiting up to %.0f s for a sign of life."
            log.info(message, self._folder, first[0].holder.host, seconds)
        deadline = time.monotonic() + seconds
        while (claims := self._claims_from_elsewhere()) and time.monotonic() < deadline:
            if beating := next((claim for claim in claims if claim not in first), None):
                raise self._in_use(beating)
            time.sleep(0.25)
        return first

    def _claims_from_elsewhere(self) -> list[Claim]:
        return [claim for claim in self._holders.claims() if not claim.is_local]

    def _refuse_living(self, claims: Iterable[Claim], silent: list[Claim]) -> None:
        for claim in claims:
            if claim not in silent and (claim.is_alive() or not claim.is_local):
                raise self._in_use(claim)

    def _in_use(self, claim: Claim | None = None) -> ConfigError:
        where = f" on {claim.holder.host}" if claim and not claim.is_local else ""
        return ConfigError(
            f"{self._folder} is in use by a job that is still running{where}. Stop that first."
        )


def _try_lock(file: IO[str], pause: float = 0) -> bool:
    try:
        _flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(pause)
        return False
    return True


def _flock(file: IO[str], operation: int) -> None:
    try:
        fcntl.flock(file, operation)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
