"""The files that a user asks for."""

from pathlib import Path

from ...contracts import ConfigError
from ..atomic import check_writable


def check_output(path: Path, suffix: str, flag: str) -> None:
    if path.suffix.lower() != suffix or path.is_dir():
        raise ConfigError(f"{path} should be a file whose name ends in {suffix}.", flag)
    check_writable(path.absolute().parent, flag)
