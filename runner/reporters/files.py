"""metrics.jsonl and monitor.csv."""

import json
import math
import os
from pathlib import Path

from ...contracts import Episode, Metrics
from ...envs.monitor import MonitorWriter
from ..config.schema import RunConfig
from ..run_folder import RunFolder

MONITOR_HEADER_LINES = 2


def strict(row: Metrics) -> dict[str, float | None]:
    """JSON has no NaN, and knows no NumPy or torch scalars."""
    plain = {key: value.item() if hasattr(value, "item") else value for key, value in row.items()}
    return {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in plain.items()
    }


class LogFiles:
    def __init__(self, folder: RunFolder, config: RunConfig, started: float) -> None:
        self._paths = (folder.metrics_file, folder.monitor_file)
        self._info_keys = config.log.info
        self._metrics = folder.metrics_file.open("a", encoding="utf-8")
        self._monitor = MonitorWriter(
            folder.monitor_file, config.env.label, started, self._info_keys, append=True
        )

    def write(self, row: Metrics, share_of_budget: float) -> None:
        self._metrics.write(json.dumps(strict(row)) + "\n")
        self._metrics.flush()

    def write_episodes(self, episodes: list[Episode], since: float, until: float) -> None:
        """Their times are spread over the iteration, so that sorting by time keeps their order."""
        interval = (until - since) / len(episodes)
        self._monitor.write(
            {"r": each.score, "l": each.length, "t": since + number * interval}
            | {key: each.info.get(key) for key in self._info_keys}
            for number, each in enumerate(episodes, 1)
        )

    def flush_to_disk(self) -> None:
        """A checkpoint must not be ahead of the logs after a power cut."""
        for path in self._paths:
            with path.open("rb") as file:
                os.fsync(file.fileno())

    def close(self, failed: bool) -> None:
        self._metrics.close()
        self._monitor.close()


def rewind_logs(folder: RunFolder, steps: int, episodes: int) -> None:
    """Cut both files back to a checkpoint."""
    rows = _lines(folder.metrics_file)
    kept_rows = next((n for n, row in enumerate(rows) if _steps_of(row) > steps), len(rows))
    kept_lines = episodes + MONITOR_HEADER_LINES if steps else 0
    for path, kept in ((folder.metrics_file, kept_rows), (folder.monitor_file, kept_lines)):
        lines = _lines(path)
        if lines[kept:]:
            os.truncate(path, sum(map(len, lines[:kept])))


def last_row(folder: RunFolder) -> dict[str, float | None]:
    """For a resume that finds no iteration left to run."""
    rows = _lines(folder.metrics_file)
    return dict(json.loads(rows[-1])) if rows else {}


def _lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines(keepends=True) if path.exists() else []


def _steps_of(line: bytes) -> float:
    try:
        return float(json.loads(line)["steps"]) if line.endswith(b"\n") else math.inf
    except (ValueError, KeyError, TypeError):  # Cut off by a kill.
        return math.inf
