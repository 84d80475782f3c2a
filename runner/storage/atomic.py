"""Writes that either happen in full, or do not happen."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...contracts import ConfigError


def check_writable(folder: Path, key: str) -> None:
    """Refuse, without touching anything, a folder that cannot be made or written in."""
    existing = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise ConfigError(
            f"cannot write to {folder}: {existing} is not a writable folder. Choose another.", key
        )


def next_superseded(folder: Path) -> Path:
    """The first free place for what is set aside in a folder: superseded/1, superseded/2, …"""
    paths = (folder / "superseded" / str(number) for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only if nothing goes wrong."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.absolute().with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """When this returns, the data has reached the disk."""
    with staged(path) as partial, partial.open("wb") as file:
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        os.fsync(file.fileno())
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
