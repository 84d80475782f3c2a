"""Find runs below the given paths, and read what a report needs from each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from ...contracts import ConfigError
from ...envs.monitor_files import (
    SUFFIXES,
    LoadMonitorResultsError,
    MonitorFile,
    merge_episodes,
    read_monitor_file,
)
from ..config.trees import flat
from ..progress import ACTIVITIES
from ..run_folder import RunFolder, walk_to_runs
from .curves import Curve

MONITOR_WINDOW = 100  # Episodes in a monitor file's running mean, as in Stable-Baselines3's logs.

_SEED_SUFFIX = re.compile(r"(?:[-_/]?seed[-_=]?|(?<!\de)[-_/])\d+$")


@dataclass(frozen=True, eq=False)
class StoredRun:
    path: Path
    config: dict[str, Any]  # By dotted key. Monitor files give only `env.id` and `folder`.
    status: str  # As in run.json, or "imported" for monitor files.
    steps: int
    seconds: float
    return_by_steps: Curve
    return_by_time: Curve
    evaluation_by_steps: Curve
    time_shares: dict[str, float] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return self.status in ("finished", "imported")


def find_runs(paths: Sequence[Path]) -> tuple[list[StoredRun], list[str]]:
    """The runs, and notes on what could not be read. One bad run doesn't cost the report."""
    runs: list[StoredRun] = []
    notes: list[str] = []
    run_folders, monitor_folders = _search(paths)
    for folder in run_folders:
        try:
            runs.append(_read_run_folder(folder, notes))
        except (ConfigError, OSError, ValueError, TypeError) as error:
            notes.append(f"Left out {folder}: {error}")
    for folder, files in monitor_folders.items():
        try:
            runs += _read_monitor_folder(folder, files, notes)
        except (LoadMonitorResultsError, OSError) as error:
            notes.append(f"Left out {folder}: {error}")
    if not runs:
        raise ConfigError("\n".join(["No run could be read.", *notes]))
    return runs, notes


def _search(paths: Sequence[Path]) -> tuple[list[Path], dict[Path, list[Path]]]:
    """Run folders, and the monitor files of other folders. Overlapping paths count once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise ConfigError(f"{path} does not exist. Give a run, a sweep or a monitor file.")
        sources = [path] if path.is_file() else list(_sources_below(path))
        if not sources:
            raise ConfigError(
                f"{path} holds no run folder, *monitor.csv or *monitor.json at any depth. "
                "Give the folder of a run or a sweep."
            )
        for source in sources:
            found.setdefault(source.resolve(), source)
    monitor_folders = defaultdict(list)
    for file in filter(Path.is_file, found.values()):
        monitor_folders[file.parent].append(file)
    return list(filter(Path.is_dir, found.values())), monitor_folders


def _sources_below(top: Path) -> Iterator[Path]:
    for folder, files in walk_to_runs(top):
        if files is None:
            yield folder
        else:
            yield from (folder / name for name in files if name.endswith(SUFFIXES))


def _read_run_folder(path: Path, notes: list[str]) -> StoredRun:
    folder = RunFolder(path)
    info = folder.read_info()
    rows = _read_metrics(path / "metrics.jsonl", notes)
    steps, seconds, returns, evaluations = (
        np.array([row.get(key) for row in rows], dtype=float)
        for key in ("steps", "time", "episode/return", "eval/return")
    )
    timed = next((row for row in reversed(rows) if row.get("time/envs") is not None), None)
    return StoredRun(
        path,
        config=flat(folder.read_config()),
        status=info["status"],
        # A killed run's metrics reach further than its run.json.
        steps=int(np.nanmax([info.get("steps", 0), *steps[-1:]])),
        seconds=float(np.nanmax([0, *seconds[-2:]])),
        return_by_steps=Curve.through(steps, returns),
        return_by_time=Curve.through(seconds, returns),
        evaluation_by_steps=Curve.through(steps, evaluations),
        time_shares={part: timed.get(f"time/{part}") or 0 for part in ACTIVITIES} if timed else {},
    )


def _read_metrics(path: Path, notes: list[str]) -> list[dict[str, Any]]:
    rows, bad_lines = [], []
    lines = path.read_bytes().splitlines() if path.exists() else []
    for number, line in enumerate(lines, start=1):
        try:
            rows.append(dict(from_json(line)))  # Three times as fast as the json module.
        except (ValueError, TypeError):
            if line.strip():
                bad_lines.append(str(number))
    if bad_lines:
        notes.append(
            f"{path}: skipped damaged line{'s' * (len(bad_lines) > 1)} {', '.join(bad_lines)}"
        )
    return rows


def _read_monitor_folder(folder: Path, paths: list[Path], notes: list[str]) -> Iterator[StoredRun]:
    """A folder's files are the workers of one run, unless they name different envs."""
    files = [read_monitor_file(path) for path in paths]
    notes += [file.damage for file in files if file.bad_lines]
    files_by_env: dict[str | None, list[MonitorFile]] = defaultdict(list)
    for file in [file for file in files if len(file.episodes)] or files:
        files_by_env[file.env_id].append(file)
    for env_id, workers in files_by_env.items():
        episodes = merge_episodes(workers)
        is_finite = np.isfinite(episodes["r"])
        if not is_finite.all():
            notes.append(f"{folder}: skipped {(~is_finite).sum()} returns that are not finite")
        returns = episodes["r"].where(is_finite).rolling(MONITOR_WINDOW, min_periods=1).mean()
        yield StoredRun(
            folder,
            config={"env.id": env_id, "folder": _SEED_SUFFIX.sub("", folder.absolute().as_posix())},
            status="imported",
            steps=int(episodes["l"].sum()),
            seconds=float(max(episodes["t"], default=0)),
            return_by_steps=Curve.through(episodes["l"].cumsum(), returns),
            return_by_time=Curve.through(episodes["t"], returns),
            evaluation_by_steps=Curve.through([], []),
        )
