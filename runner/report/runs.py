"""Find runs below the given paths, and read what a report needs from each."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...contracts import ConfigError
from ...envs.monitor_files import (
    LoadMonitorResultsError,
    MonitorFile,
    describe_damage,
    is_monitor_name,
    merge_episodes,
    read_monitor_file,
)
from ..config.trees import flat
from ..storage.run_folder import RunFolder, walk_to_runs
from .curves import Curve
from .history import Story, settings_over_time
from .metrics_file import read_metrics
from .monitor_names import without_seeds, workers_by_run

MONITOR_WINDOW = 100  # Episodes in a monitor file's running mean, as in Stable-Baselines3's logs.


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
    has_diverged: bool = False

    @property
    def is_complete(self) -> bool:
        return self.status in ("finished", "imported") and not self.has_diverged

    @property
    def has_failed(self) -> bool:
        return self.status == "failed" or self.has_diverged

    @property
    def has_ended(self) -> bool:
        return self.is_complete or self.has_failed

    @property
    def changed_keys(self) -> list[str]:
        return [key for key, value in self.config.items() if isinstance(value, Story)]


def find_runs(paths: Sequence[Path]) -> tuple[list[StoredRun], list[str]]:
    """The runs, and notes on what could not be read. One bad run doesn't cost the report."""
    runs: list[StoredRun] = []
    notes: list[str] = []
    run_folders, monitor_folders = _search(paths, notes)
    for folder in run_folders:
        try:
            runs.append(_read_run_folder(folder, notes))
        except (ConfigError, OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            notes.append(f"Left out {folder}: {error}")
    imported: list[StoredRun] = []
    for files in monitor_folders.values():
        for path, workers in workers_by_run(files).items():
            try:
                imported += _read_monitor_files(path, workers, notes)
            except (LoadMonitorResultsError, OSError) as error:
                notes.append(f"Left out {path}: {error}")
    settings = without_seeds({run.path: run.config["env.id"] for run in imported})
    runs += [replace(run, config=run.config | {"folder": settings[run.path]}) for run in imported]
    if not runs:
        raise ConfigError("\n".join(["No run could be read.", *notes]))
    return runs, notes


def _search(paths: Sequence[Path], notes: list[str]) -> tuple[list[Path], dict[Path, list[Path]]]:
    """Run folders, and the monitor files of other folders. Overlapping paths count once."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            if path.is_symlink():
                raise ConfigError(f"{path} is a link that leads to no file or folder.")
            raise ConfigError(f"{path} does not exist. Give a run, a sweep or a monitor file.")
        sources = [path] if path.is_file() else list(_sources_below(path))
        if not sources:
            raise ConfigError(
                f"{path} holds no run folder, *monitor.csv or *monitor.json at any depth. "
                "Give the folder of a run or a sweep."
            )
        for source in sources:
            if source.is_file() or source.is_dir():
                found.setdefault(os.path.realpath(source), source)
            else:
                notes.append(f"Left out {source}: it is not a file, or a link that leads to none.")
    monitor_folders = defaultdict(list)
    for file in filter(Path.is_file, found.values()):
        monitor_folders[file.parent].append(file)
    return list(filter(Path.is_dir, found.values())), monitor_folders


def _sources_below(top: Path) -> Iterator[Path]:
    for folder, files in walk_to_runs(top):
        if files is None:
            yield folder
        else:
            yield from (folder / name for name in files if is_monitor_name(name))


def _read_run_folder(path: Path, notes: list[str]) -> StoredRun:
    folder = RunFolder(path)
    info = folder.read_info()
    if folder.has_lost_info:  # The stand-in's status would count against the setting.
        raise ConfigError("its run.json is damaged, so how it ended is unknown.")
    metrics = read_metrics(path / "metrics.jsonl")
    if metrics.bad_lines:
        notes.append(describe_damage(path / "metrics.jsonl", metrics.bad_lines))
    steps, seconds, returns, evaluations = map(np.asarray, metrics.columns.values())
    return StoredRun(
        path,
        config=settings_over_time(flat(folder.read_config()), info),
        status=info["status"],
        # A killed run's metrics reach further than its run.json.
        steps=int(np.nanmax([info.get("steps", 0), *steps[-1:]])),
        seconds=float(np.nanmax([0, *seconds[-2:]])),
        return_by_steps=Curve.through(steps, returns),
        return_by_time=Curve.through(seconds, returns),
        evaluation_by_steps=Curve.through(steps, evaluations),
        time_shares=metrics.time_shares,
        has_diverged=metrics.has_diverged,
    )


def _read_monitor_files(folder: Path, paths: list[Path], notes: list[str]) -> Iterator[StoredRun]:
    """The files are the workers of one run, unless they name different envs."""
    files = [read_monitor_file(path) for path in paths]
    notes += [file.damage for file in files if file.bad_lines]
    files_by_env: dict[str | None, list[MonitorFile]] = defaultdict(list)
    for file in [file for file in files if len(file.episodes)] or files:
        files_by_env[file.env_id].append(file)
    for env_id, workers in files_by_env.items():
        episodes = merge_episodes(workers)
        is_finite = np.isfinite(episodes["r"].to_numpy())
        if not is_finite.all():
            notes.append(f"{folder}: skipped {(~is_finite).sum()} returns that are not finite")
        returns = episodes["r"].where(is_finite).rolling(MONITOR_WINDOW, min_periods=1).mean()
        yield StoredRun(
            folder,
            config={"env.id": env_id},
            status="imported",
            steps=int(episodes["l"].sum()),
            seconds=float(max(episodes["t"], default=0)),
            return_by_steps=Curve.through(episodes["l"].cumsum(), returns),
            return_by_time=Curve.through(episodes["t"], returns),
            evaluation_by_steps=Curve.through([], []),
            has_diverged=not is_finite[-1:].all(),
        )
