"""The files that a user asks for."""

import contextlib
import filecmp
import itertools
import logging
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...contracts import ConfigError
from ..storage.atomic import check_writable

log = logging.getLogger(__name__)

# A log that is moved aside is lost to the run or the sweep that appends to it.
_LOGS = {"metrics.jsonl": "run.json", "study.jsonl": "sweep.json"}


def check_output(path: Path, suffix: str, flag: str) -> None:
    if path.suffix.lower() != suffix or path.is_dir():
        raise ConfigError(f"{path} should be a file whose name ends in {suffix}.", flag)
    check_writable(path.absolute().parent, flag)
    if path.name in _LOGS and path.with_name(_LOGS[path.name]).exists():
        raise ConfigError("that is the run's own file. Choose another.", flag)


@contextlib.contextmanager
def keeping_earlier(path: Path) -> Iterator[Path]:
    """A file to write, which becomes `path` if nothing goes wrong. An earlier one gets a number."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial", dir=path.absolute().parent) as drafts:
        draft = Path(drafts, path.name)
        yield draft
        if path.is_file() and not filecmp.cmp(path, draft, shallow=False):
            names = (path.with_stem(f"{path.stem}.{number}") for number in itertools.count(1))
            kept = path.rename(next(each for each in names if not os.path.lexists(each)))
            log.info("The earlier %s is kept as %s", path, kept)
        draft.replace(path)
