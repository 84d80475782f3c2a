"""The files that a user asks for."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ...contracts import ConfigError


def check_output(path: Path, suffix: str, flag: str) -> None:
    if path.suffix.lower() != suffix or path.is_dir():
        raise ConfigError(f"{path} should be a file whose name ends in {suffix}.", flag)
    existing = next(each for each in path.absolute().parents if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise ConfigError(f"{existing} is not a writable folder. Choose another.", flag)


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
