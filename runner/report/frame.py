"""Every run's metrics in one DataFrame."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ...contracts import ConfigError
from ...envs.monitor_files import describe_damage
from .history import shown
from .labels import differing_keys
from .metrics_file import read_rows
from .runs import UNREADABLE, column_name, read_record, search


def load_runs(path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> pd.DataFrame:
    """The metrics rows of all runs at or below the paths.

    Its columns are `run` (the folder), `seed`, the config keys that differ, and the metrics.
    """
    notes: list[str] = []
    configs: dict[Path, dict[str, Any]] = {}
    frames = []
    for folder in search([Path(each).expanduser() for each in (path, *more)], notes)[0]:
        file, bad_lines = folder / "metrics.jsonl", list[int]()
        try:
            config, info = read_record(folder)
            frames.append(pd.DataFrame(read_rows(file, bad_lines, info["status"] == "running")))
            configs[folder] = config
        except UNREADABLE as error:
            notes.append(f"Left out {folder}: {error}")
        if bad_lines:
            notes.append(describe_damage(file, bad_lines))
    if not frames:
        cause = notes or ["There are only monitor files, which drillbook.load_results reads."]
        raise ConfigError("\n".join(["No run could be read.", *cause]))
    for note in notes:
        warnings.warn(note, stacklevel=2)

    metrics = pd.concat(frames, ignore_index=True)
    names = {
        key: column_name(key, metrics.columns)
        for key in ["seed", *differing_keys(list(configs.values()))]
    }
    runs = pd.DataFrame(
        {"run": str(folder)} | {name: _cell(config.get(key)) for key, name in names.items()}
        for folder, config in configs.items()
    )
    repeated = runs.loc[runs.index.repeat([len(frame) for frame in frames])]
    return pd.concat([repeated.reset_index(drop=True), metrics], axis=1)


def _cell(value: Any) -> Any:
    """A list becomes its text, since pandas cannot group by one."""
    return shown(value) if isinstance(value, list | str) else value
