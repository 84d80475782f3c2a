"""Reads the few columns of a metrics.jsonl that a report needs, a line at a time."""

import math
import os
from array import array
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic_core import from_json

from ...contracts import ConfigError
from ..training.progress import ACTIVITIES

MAX_LINE_BYTES = 2**24
_COLUMNS = ("steps", "time", "episode/return", "eval/return")


@dataclass
class LoggedMetrics:
    # NaN where a row has no such number.
    columns: dict[str, "array[float]"] = field(
        default_factory=lambda: {key: array("d") for key in _COLUMNS}
    )
    time_shares: dict[str, float] = field(default_factory=dict)
    has_diverged: bool = False  # The return that it ends with is not finite.
    bad_lines: list[int] = field(default_factory=list)


def read_metrics(path: Path) -> LoggedMetrics:
    metrics = LoggedMetrics()
    if not os.path.lexists(path):
        return metrics
    if not path.is_file():
        raise ConfigError(f"{path} is not a file, or is a link that leads to none.")
    timed = {}
    last_numbers: dict[str, float] = {}
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise ConfigError(f"{path}, line {number} is over {MAX_LINE_BYTES >> 20} MiB.")
            try:
                row = dict(from_json(line))  # Three times as fast as the json module.
                numbers = {
                    key: math.nan if row[key] is None else float(row[key])
                    for key in _COLUMNS
                    if key in row
                }
            except (ValueError, TypeError, OverflowError):
                if line.strip():
                    metrics.bad_lines.append(number)
                continue
            for key, column in metrics.columns.items():
                column.append(numbers.get(key, math.nan))
            last_numbers |= numbers
            if row.get("time/envs") is not None:
                timed = row
    final = last_numbers.get("eval/return", last_numbers.get("episode/return", 0))
    metrics.has_diverged = not math.isfinite(final)
    if timed:
        metrics.time_shares = {part: float(timed.get(f"time/{part}") or 0) for part in ACTIVITIES}
    return metrics
