"""metrics.jsonl and monitor.csv."""

import csv
import itertools
import json
import math
import os
import tempfile
from pathlib import Path

from ....contracts import Episode, Metrics, info_columns
from ....envs.monitor import COLUMNS, MonitorWriter, unescape_cell
from ...config.schema import RunConfig
from ...redaction import KNOWN_SECRETS
from ...storage.run_folder import RunFolder
from ..progress import Progress
from .rewind import rewind_metrics, rewind_monitor


def strict(row: Metrics) -> dict[str, float | None]:
    """JSON has no NaN, and knows no NumPy or torch scalars."""
    plain = {key: value.item() if hasattr(value, "item") else value for key, value in row.items()}
    return {
        k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in plain.items()
    }


class LogFiles:
    def __init__(
        self, folder: RunFolder, config: RunConfig, started: float, at: Progress, logged: int
    ) -> None:
        """They go on from the episodes of `at`, and from the rows up to the step `logged`."""
        self._paths = (folder.metrics_file, folder.monitor_file)
        self._info_keys = config.log.info
        self._columns = _columns_in(folder.monitor_file, info_columns(config.log.info))
        label = KNOWN_SECRETS.redacted(config.env.label)
        header = _monitor_header(label, started, self._columns)
        rewind_metrics(folder.metrics_file, logged)
        rewind_monitor(folder.monitor_file, header, len(self._columns), at.episodes, at.seconds)
        self._metrics = folder.metrics_file.open("a", encoding="utf-8")
        self._monitor = MonitorWriter(folder.monitor_file, label, started, self._columns, True)

    def write(self, row: Metrics, share_of_budget: float) -> None:
        self._metrics.write(json.dumps(strict(row)) + "\n")
        self._metrics.flush()

    def write_episodes(self, episodes: list[Episode], since: float, until: float) -> None:
        """Their times are spread over the iteration, so that sorting by time keeps their order."""
        interval = (until - since) / len(episodes)
        self._monitor.write(
            {"r": each.score, "l": each.length, "t": since + number * interval} | self._cells(each)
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

    def _cells(self, episode: Episode) -> dict[str, float | None]:
        cells = episode.info_cells(self._info_keys)
        return {column: cells[column] for column in self._columns}


def _columns_in(path: Path, known: list[str]) -> list[str]:
    """A file that is continued keeps the further columns that it has, if its header is intact."""
    if not path.is_file():
        return known
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = [each for each in itertools.islice(file, 4) if each.startswith("r,l,t")]
    if not lines or not lines[0].endswith("\n"):
        return known
    found = [unescape_cell(each) for each in next(csv.reader(lines))[len(COLUMNS) :]]
    return found if found and set(found) <= set(known) else known


def _monitor_header(label: str, started: float, columns: list[str]) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        MonitorWriter(file.name, label, started, columns).close()
        return file.read()
