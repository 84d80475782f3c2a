"""Cuts the logs back to a checkpoint. A damaged line costs that line alone."""

import contextlib
import json
import logging
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...storage.atomic import write_atomically

log = logging.getLogger(__name__)

_ROW_START = b'{"steps"'
_ROUNDING = 1.5e-6  # Of an episode's time in monitor.csv.
_NUMBER = rb"(?:[-+]?(?:\d+\.?\d*(?:[eE][-+]?\d+)?|inf|nan))"


def rewind_metrics(path: Path, steps: int) -> None:
    """Keep the rows up to this step."""
    damaged: list[int] = []

    def kept() -> Iterator[bytes]:
        for number, line in _numbered(path):
            # A row that was appended to a cut one is whole itself.
            own = line if _row_in(line) else line[max(line.rfind(_ROW_START), 0) :]
            row = _row_in(own)
            if row is None or own != line:
                damaged.append(number)
            if row and row["steps"] <= steps:
                yield own + b"\n"

    _rewrite(path, kept(), damaged)


def rewind_monitor(path: Path, header: bytes, columns: int, episodes: int, seconds: float) -> None:
    """Keep the episodes of this many seconds of training. Lost lines would upset a mere count."""
    damaged: list[int] = []
    cells = rb"%s,\d+,(%s)(?:,%s?){%d}" % (_NUMBER, _NUMBER, _NUMBER, columns)
    pattern = re.compile(cells)

    def kept() -> Iterator[bytes]:
        yield header
        left = episodes
        for number, line in _numbered(path):
            if row := pattern.fullmatch(line):
                if left and float(row[1]) <= seconds + _ROUNDING:
                    left -= 1
                    yield line + b"\r\n"
            elif not line.startswith((b"#", b"r,l,t")):
                damaged.append(number)

    _rewrite(path, kept(), damaged)


def last_row(path: Path) -> dict[str, Any]:
    rows = [line for _, line in _numbered(path)]
    return next(filter(None, map(_row_in, reversed(rows))), {})


def _row_in(line: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
        row: dict[str, Any] = json.loads(line)
        if math.isfinite(row["steps"]):
            return row
    return None


def _numbered(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines without their ends, and without what an editor or a power cut put around them."""
    if path.is_file():
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                yield number, line.removeprefix(b"\xef\xbb\xbf").lstrip(b"\0").strip()


def _rewrite(path: Path, lines: Iterable[bytes], damaged: list[int]) -> None:
    write_atomically(path, lines)
    if damaged:
        listed = ", ".join(map(str, damaged[:10])) + (" and more" if damaged[10:] else "")
        log.warning("%s has damaged lines, which are dropped: %s. The others stay.", path, listed)
