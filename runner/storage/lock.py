"""Keeps other jobs out of a folder. The kernel lets go when a process ends, however it does."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ...contracts import ConfigError
from .atomic import check_writable


class FolderLock:
    """Runs and sweeps have the same kind, so they keep each other out too."""

    def __init__(self, folder: Path, key: str) -> None:
        """`key` is the one that chooses the folder."""
        self.file = folder / ".lock"
        self._folder, self._key = folder, key

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = self.file.open("a+")
        except OSError as error:
            message = f"cannot write to {self._folder}: {error.strerror}. Choose another."
            raise ConfigError(message, self._key) from None
        with lock:
            # A reader's glance at the lock takes a moment, and must not count as a holder.
            if not any(_try_lock(lock, pause=0.05) for _ in range(5)):
                raise self._in_use()
            fcntl.flock(lock, fcntl.LOCK_SH)  # Shared from here on, for our own rank 0.
            yield

    @contextlib.contextmanager
    def share(self) -> Iterator[None]:
        """Rank 0's hold, which lasts even if its parent dies first."""
        with self.file.open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def is_held(self) -> bool:
        # NFS grants this kind of lock only on a file that is open for writing.
        mode = "r+" if os.access(self.file, os.W_OK) else "r"
        with contextlib.suppress(OSError), self.file.open(mode) as lock:
            return not _try_lock(lock)
        return False

    def refuse_if_held(self) -> None:
        if self.is_held():
            raise self._in_use()

    def check_free(self) -> None:
        """Refuse, without touching anything, a folder that `hold` would refuse."""
        check_writable(self._folder, self._key)
        self.refuse_if_held()

    def _in_use(self) -> ConfigError:
        return ConfigError(
            f"{self._folder} is in use by a job that is still running. Stop that first."
        )


def _try_lock(file: IO[str], pause: float = 0) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(pause)
        return False
    return True
