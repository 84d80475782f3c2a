"""Writes episodes in a form that `data.path` reads with no further keys."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...algos.data.dataset_checks import named_parts
from ...algos.data.demonstrations import Demonstration, save_demonstrations
from ...common.imports import missing_extra
from ...contracts import Array, ConfigError, Spaces
from .data_spaces import spaces_to_json

_SUFFIXES = (".npz", ".csv", ".parquet")


def suffix_of(path: Path, flag: str) -> str:
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        raise ConfigError(f"{path} should end in one of {', '.join(_SUFFIXES)}.", flag)
    if suffix == ".parquet" and not importlib.util.find_spec("pyarrow"):
        raise missing_extra("parquet", flag)
    return suffix


def write_episodes(path: Path, episodes: Sequence[Demonstration], spaces: Spaces) -> None:
    if path.suffix.lower() == ".npz":
        with path.open("wb") as file:
            save_demonstrations(file, episodes, spaces_to_json(spaces))
    elif path.suffix.lower() == ".csv":
        _as_table(episodes).to_csv(path, index=False)
    else:
        _as_table(episodes).to_parquet(path, index=False)


def _as_table(episodes: Sequence[Demonstration]) -> Any:
    """Each episode has a closing row, with its final observation and nothing else."""
    import pandas as pd

    counts = np.array([len(each.observations) for each in episodes])
    rows = {"episode": np.arange(len(counts)).repeat(counts)}
    rows["step"] = np.concatenate([np.arange(count) for count in counts])
    rows |= _columns("observation", [each.observations for each in episodes])
    steps = _columns("action", [each.actions for each in episodes])
    steps["reward"] = np.concatenate([np.asarray(each.rewards) for each in episodes])
    steps["terminated"] = np.zeros(len(steps["reward"]), int)
    steps["terminated"][(counts - 1).cumsum() - 1] = [each.terminated for each in episodes]
    own = np.delete(np.arange(counts.sum()), counts.cumsum() - 1)
    # These types have room for an empty cell, so whole numbers stay whole.
    return pd.DataFrame(rows).join(pd.DataFrame({k: pd.array(v) for k, v in steps.items()}, own))


def _columns(name: str, episodes: Sequence[Array]) -> dict[str, Array]:
    parts = named_parts(name, np.concatenate(episodes))
    return {
        path if values.ndim == 1 else f"{path}_{number}": column
        for path, values in parts.items()
        for number, column in enumerate(values.reshape(len(values), -1).T)
    }
