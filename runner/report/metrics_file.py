"""Reads a metrics.jsonl a line at a time, and keeps only the columns that are asked for."""

import math
import os
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from ...contracts import ConfigError
from ..training.progress import ACTIVITIES

MAX_LINE_BYTES = 2**24
TRAINING_RETURN, EVALUATION_RETURN = "episode/return", "eval/return"
HELD_OUT = "train/held_out/"  # An offline run's losses on episodes that it does not learn from.
_NUMBERS = ("steps", "time", TRAINING_RETURN, EVALUATION_RETURN)


@dataclass
class LoggedMetrics:
    # By key: the steps, the time and the value of each row that has it, one after another.
    points: dict[str, "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )
    keys: set[str] = field(default_factory=set)  # Also those that were not asked for.
    steps: float = 0
    seconds: float = 0
    time_shares: dict[str, float] = field(default_factory=dict)
    bad_lines: list[int] = field(default_factory=list)

    @property
    def has_diverged(self) -> bool:
        """Whether the return that it ends with is not finite."""
        returns = self.points.get(EVALUATION_RETURN) or self.points.get(TRAINING_RETURN)
        return returns is not None and not math.isfinite(returns[-1])


def read_metrics(path: Path, wanted: Collection[str], is_growing: bool) -> LoggedMetrics:
    """The returns and the held-out losses are always kept."""
    metrics, timed = LoggedMetrics(), {}
    kept = {TRAINING_RETURN, EVALUATION_RETURN, *wanted}
    for row in read_rows(path, metrics.bad_lines, is_growing):
        if not metrics.keys.issuperset(row):
            metrics.keys.update(row)
            held_out = [key for key in row if key.startswith(HELD_OUT)]
            kept.update(held_out, map(training_twin, held_out))
        steps, seconds = _number(row.get("steps")), _number(row.get("time"))
        for key in kept & row.keys():
            metrics.points[key].extend((steps, seconds, _number(row[key])))
        metrics.steps = steps if math.isfinite(steps) else metrics.steps
        metrics.seconds = seconds if math.isfinite(seconds) else metrics.seconds
        if row.get("time/envs") is not None:
            timed = row
    if timed:
        metrics.time_shares = {part: float(timed.get(f"time/{part}") or 0) for part in ACTIVITIES}
    return metrics


def read_rows(path: Path, bad_lines: list[int], is_growing: bool) -> Iterator[dict[str, Any]]:
    """The sound rows. `bad_lines` gets the others' numbers, but for one that is being written."""
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise ConfigError(f"{path} is not a file, or is a link that leads to none.")
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise ConfigError(f"{path}, line {number} is over {MAX_LINE_BYTES >> 20} MiB.")
            try:
                row = {**from_json(line)}  # Three times as fast as the json module.
                for key in _NUMBERS:
                    float(row.get(key) or 0)
            except (ValueError, TypeError, OverflowError):
                if line.strip() and (line.endswith(b"\n") or not is_growing):
                    bad_lines.append(number)
            else:
                yield row


def training_twin(key: str) -> str:
    """Where a held-out loss is logged for the data that is learned from."""
    return f"train/{key.removeprefix(HELD_OUT)}"


def _number(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, TypeError, OverflowError):
        return math.nan
