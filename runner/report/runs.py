"""Find runs below the given paths, and read what a report needs from each."""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...common.handover import FACTORY
from ...contracts import ConfigError
from ...envs.monitor_files import (
    LoadMonitorResultsError,
    MonitorFile,
    describe_damage,
    is_monitor_name,
    merge_episodes,
    read_monitor_file,
)
from ..config.logged_data import OFFLINE
from ..config.schema import BUDGETS
from ..config.trees import flat
from ..config.without_training import NO_ENV
from ..storage.run_folder import PRUNED, RunFolder, walk_to_runs
from .curves import Curve
from .history import Story, settings_over_time
from .metrics_file import EVALUATION_RETURN, TRAINING_RETURN, read_metrics
from .monitor_names import without_seeds, workers_by_run

MONITOR_WINDOW = 100  # Episodes in a monitor file's running mean, as in Stable-Baselines3's logs.
UNREADABLE = (ConfigError, OSError, ValueError, TypeError, KeyError, AttributeError)
_BASELINES = ("random", "scripted")
_NO_CURVE = Curve.through([], [])

Axis = Literal["steps", "time"]
Curves = dict[tuple[str, Axis], Curve]  # By the metric's key, and what it is drawn against.


class NoRunsError(ConfigError):
    """There is nothing to report, or not yet."""


@dataclass(eq=False)
class StoredRun:
    path: Path
    config: dict[str, Any]  # By dotted key. Monitor files give only `env.id` and `folder`.
    status: str  # As in run.json, or "pruned" by a search, or "imported" for monitor files.
    steps: int
    seconds: float
    curves: Curves
    logged_keys: set[str]  # Also those that have no curve, as they were not asked for.
    time_shares: dict[str, float] = field(default_factory=dict)
    has_diverged: bool = False
    data_return: float | None = None  # The mean of the episodes that it was given to learn from.
    id: str | None = None
    # Of the run that `init_from` names. A run may have recorded neither of the first two.
    parent_id: str | None = None
    parent_steps: int | None = None
    parent: "StoredRun | None" = None

    def curve(self, key: str, axis: Axis = "steps") -> Curve:
        return self.curves.get((_evaluated(key) if self.is_baseline else key, axis), _NO_CURVE)

    @property
    def return_by_steps(self) -> Curve:
        return self.curve(TRAINING_RETURN)

    @property
    def evaluation_by_steps(self) -> Curve:
        return self.curve(EVALUATION_RETURN)

    @property
    def env_name(self) -> str | None:
        name = self.config.get("env.entry_point") or self.config.get("env.id")
        return str(name).removeprefix(FACTORY) if name else None

    @property
    def has_env(self) -> bool:
        return self.config.get("env.id") != NO_ENV

    @property
    def is_baseline(self) -> bool:
        return self.config.get("algo.name") in _BASELINES

    @property
    def is_offline(self) -> bool:
        """Its steps are updates."""
        return self.config.get("algo.name") in OFFLINE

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


def find_runs(
    paths: Sequence[Path], metrics: Collection[str] = ()
) -> tuple[list[StoredRun], list[str]]:
    """The runs, and notes on what could not be read. One bad run doesn't cost the report.

    `metrics` are the keys to read beside the returns.
    """
    runs: list[StoredRun] = []
    notes: list[str] = []
    run_folders, monitor_folders = search(paths, notes)
    for folder in run_folders:
        try:
            runs.append(read_run_folder(folder, metrics, notes))
        except UNREADABLE as error:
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
        raise NoRunsError("\n".join(["No run could be read.", *notes]))
    return runs, notes


def search(paths: Sequence[Path], notes: list[str]) -> tuple[list[Path], dict[Path, list[Path]]]:
    """Run folders, and the monitor files of other folders. Overlapping paths count once."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            if path.is_symlink():
                raise ConfigError(f"{path} is a link that leads to no file or folder.")
            raise NoRunsError(f"{path} does not exist. Give a run, a sweep or a monitor file.")
        sources = [path] if path.is_file() else list(_sources_below(path))
        if not sources:
            raise NoRunsError(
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


def read_record(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A run's config by dotted key, and its run.json."""
    folder = RunFolder(path)
    info = folder.read_info()
    if folder.has_lost_info:  # The stand-in's status would count against the setting.
        raise ConfigError("its run.json is damaged, so how it ended is unknown.")
    return settings_over_time(flat(folder.read_config()), info), info


def column_name(key: str, taken: Container[str] = ()) -> str:
    """A config key's name beside the metrics, in which `steps` is how far a run has come."""
    return f"config.{key}" if key in BUDGETS or key in taken else key


def read_run_folder(path: Path, metrics: Collection[str], notes: list[str]) -> StoredRun:
    config, info = read_record(path)
    wanted = {*metrics, *map(_evaluated, metrics)}
    logged = read_metrics(path / "metrics.jsonl", wanted, info["status"] == "running")
    if logged.bad_lines:
        notes.append(describe_damage(path / "metrics.jsonl", logged.bad_lines))
    curves: Curves = {}
    for key, points in logged.points.items():
        curves |= _curves(key, *np.reshape(points, (-1, 3)).T)
    parent = info.get("parent") or {}
    return StoredRun(
        path,
        config,
        status="pruned" if info.get("reason") == PRUNED else info["status"],
        # A killed run's metrics reach further than its run.json.
        steps=int(max(info.get("steps", 0), logged.steps)),
        seconds=logged.seconds,
        curves=curves,
        logged_keys=logged.keys,
        time_shares=logged.time_shares,
        has_diverged=logged.has_diverged,
        data_return=(info.get("data") or {}).get("mean_return"),
        id=info.get("id"),
        parent_id=parent.get("id"),
        parent_steps=parent.get("steps"),
    )


def _evaluated(key: str) -> str:
    """A baseline only evaluates, so that is where it logs what others do of training episodes."""
    return f"eval/{key.removeprefix('episode/')}" if key.startswith(("episode/", "info/")) else key


def _curves(key: str, steps: ArrayLike, seconds: ArrayLike, values: ArrayLike) -> Curves:
    return {
        (key, "steps"): Curve.through(steps, values),
        (key, "time"): Curve.through(seconds, values),
    }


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
        columns = {
            TRAINING_RETURN: episodes["r"].where(is_finite),
            "episode/length": episodes["l"],
        }
        curves: Curves = {}
        for key, column in columns.items():
            means = column.rolling(MONITOR_WINDOW, min_periods=1).mean()
            curves |= _curves(key, episodes["l"].cumsum(), episodes["t"], means)
        yield StoredRun(
            folder,
            config={"env.id": env_id},
            status="imported",
            steps=int(episodes["l"].sum()),
            seconds=float(max(episodes["t"], default=0)),
            curves=curves,
            logged_keys=set(columns),
            has_diverged=not is_finite[-1:].all(),
        )
