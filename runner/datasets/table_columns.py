"""Which columns of a table hold what, and their cells as numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...algos.data.dataset_checks import UnfitError
from ...common.imports import suggest
from ...contracts import Array
from ..config.data_schema import DataConfig
from .table_files import matching

_OF_THEIR_OWN_NAME = ("reward", "episode", "step", "terminated", "truncated")
# Passed over, such columns would leave episodes joined, or their ends unseen.
_ENDS = re.compile(r"(is_)?(done|terminal)s?", re.I)
_EPISODES = re.compile(r"(episode|ep|trajectory|traj)s?[ _-]?(id|idx|index|no|num|number)?", re.I)
_WORDS = {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0", "": "nan"}


class CellError(Exception):
    """Its arguments are the row's place in its chunk, and what is wrong there."""


def choose_columns(
    names: Sequence[str], config: DataConfig, needs_rewards: bool
) -> dict[str, list[str]]:
    """By the keys of `data` that name them."""
    chosen: dict[str, list[str]] = {}
    for key in ("observations", "actions", "next_observations", "time", *_OF_THEIR_OWN_NAME):
        given = getattr(config, key)
        if given is None and key in _OF_THEIR_OWN_NAME:
            given = key if matching(key, names) or (key == "reward" and needs_rewards) else None
        for pattern in [given] if isinstance(given, str) and given else given or ():
            if not (found := matching(pattern, names)):
                hint = suggest(pattern, filter(None, names)) if any(names) else "It is empty."
                raise UnfitError(f"has no column {pattern}, which data.{key} names. {hint}")
            if isinstance(given, str) and len(found) > 1:
                raise UnfitError(f"has {len(found)} columns {pattern}, and data.{key} takes one.")
            chosen.setdefault(key, []).extend(found)
    counts = Counter(names)
    for name in (each for own in chosen.values() for each in own if counts[each] > 1):
        raise UnfitError(f"has {counts[name]} columns called {name}. Rename all but one.")
    # A pattern such as `obs*` may also match `obs_next`.
    taken = {*chosen.get("next_observations", ())}
    chosen["observations"] = [each for each in chosen["observations"] if each not in taken]
    for name in {*chosen["observations"]} & {*chosen["actions"]}:
        raise UnfitError(f"has {name} among both data.observations and data.actions.")
    _refuse_unnamed_ends(names, chosen, config)
    return chosen


def _refuse_unnamed_ends(
    names: Sequence[str], chosen: dict[str, list[str]], config: DataConfig
) -> None:
    used = {each for own in chosen.values() for each in own}
    lacks_ends = config.terminated is None and "terminated" not in chosen
    lacks_episodes = config.episode is None and not chosen.keys() & {"episode", "truncated"}
    for name in (each for each in names if each not in used):
        if lacks_ends and _ENDS.fullmatch(name):
            raise UnfitError(
                f"has a column {name}, and no key names it. Set data.terminated={name} if nothing "
                f"more is earned after it, data.truncated={name} if the episode was only cut off, "
                "or data.terminated='' to pass it over."
            )
        if lacks_episodes and _EPISODES.fullmatch(name):
            raise UnfitError(
                f"has a column {name}, and no key names it. Set data.episode to it, or "
                "data.episode='' to pass it over."
            )


def as_labels(column: "pd.Series[Any]") -> Array:
    """Text, which is empty for an empty cell."""
    coded = column.astype("category").cat
    labels: Array = np.array([*(str(each).strip() for each in coded.categories), ""], object)
    return labels[coded.codes.to_numpy()]


def as_numbers(column: "pd.Series[Any]", decimal: str) -> Array:
    """[rows, width], with NaN for an empty cell. Only a column of lists is wider than 1."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)[:, None]
    cells = column.dropna()
    if len(cells) and isinstance(cells.iloc[0], np.ndarray):
        return _stacked(column, len(cells.iloc[0]))
    text = column.astype(str).fillna("").str.strip().str.lower().str.replace("−", "-")
    if decimal == ",":
        text = text.str.translate(str.maketrans(",.", ".,"))
    text = text.replace(_WORDS)
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    if (is_wrong := np.isnan(numbers) & (text != "nan").to_numpy(bool)).any():
        cell = str(column.iloc[at := int(is_wrong.argmax())])
        fix = "Give plain numbers, with no units and no thousands separators."
        if decimal == "." and "," in cell:
            fix = "If that is a decimal comma, set \"data.decimal=','\". Otherwise take it out."
        raise CellError(at, f"{column.name} is {cell[:40]!r}, which is no number. {fix}")
    return numbers[:, None]


def as_times(column: "pd.Series[Any]", decimal: str) -> Array:
    """Numbers that rise as the times do."""
    if pd.api.types.is_numeric_dtype(column):
        return as_numbers(column, decimal)
    times = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
    if (is_wrong := (times.isna() & column.notna()).to_numpy()).any():
        cell = str(column.iloc[at := int(is_wrong.argmax())])
        raise CellError(at, f"{column.name} is {cell[:40]!r}. Write times as 2024-01-31 08:00:00.")
    return as_numbers((times - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), decimal)


def _stacked(column: "pd.Series[Any]", width: int) -> Array:
    rows = np.full((len(column), width), np.nan)
    for at, cell in enumerate(column):
        if isinstance(cell, np.ndarray):
            if len(cell) != width or cell.dtype.kind not in "biuf":
                raise CellError(at, f"{column.name} is no list of {width} numbers.")
            rows[at] = cell
    return rows
