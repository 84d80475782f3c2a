"""From the named arrays that a file held to a data set, or to a message that says what is wrong."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from ...contracts import Array, Space, Spaces, children_of
from ..spaces import storage_dtype
from .dataset import Dataset

_ROUNDING = 1e-5
_MOST_EPISODES = 10**8
_MOST_STEPS = 2**31

# Under `observations`, `actions`, `rewards`, `lengths`, `terminated` and `info/KEY`. A Dict space
# has an array for each part, such as `observations/goal`.
Arrays = dict[str, Array]


class UnfitError(Exception):
    """What is wrong with a file, to follow its name."""


def check_numbers(arrays: Arrays) -> None:
    """What holds whatever the spaces are."""
    if (count := arrays["lengths"].size) > _MOST_EPISODES:
        raise UnfitError(f"holds {count:,} episodes, and the limit is {_MOST_EPISODES:,}.")
    for name, each in arrays.items():
        if each.dtype.kind not in "biuf":
            raise UnfitError(f"holds {name} as {each.dtype}. Save it as an array of numbers.")
    lengths = arrays["lengths"].ravel()
    if not count or not (is_whole := (lengths >= 1) & (np.floor(lengths) == lengths)).all():
        where = f": episode {is_whole.argmin()} has {lengths[is_whole.argmin()]:g}" if count else ""
        raise UnfitError(
            f"needs one episode at least, and lengths that are whole numbers from 1{where}."
        )
    if lengths.max() > _MOST_STEPS:
        raise UnfitError(f"declares an episode of {lengths.max():,.0f} steps, and holds fewer.")
    arrays["lengths"] = lengths.astype(int)
    for name in [*arrays]:
        values = arrays[name] = np.atleast_1d(arrays[name])
        _check_rows(name, len(values), arrays["lengths"])
        # Unlike `isfinite` of the whole, these two need no memory.
        if values.size and not np.isfinite([values.min(), values.max()]).all():
            where = _place(name, ~np.isfinite(values), arrays["lengths"], None)
            raise UnfitError(f"holds a NaN or an infinity in {name}, {where}. Mend or drop it.")


def as_dataset(arrays: Arrays, spaces: Spaces, labels: "Array | None" = None) -> Dataset:
    """After `check_numbers`. `labels` name the episodes, where the file does."""
    lengths = arrays["lengths"]
    begins = lengths.cumsum() - lengths
    rewards = _shaped(arrays, "rewards", ()) if "rewards" in arrays else None
    terminated = _shaped({"terminated": np.zeros(len(lengths)), **arrays}, "terminated", ())
    return Dataset(
        spaces,
        _fitted(arrays, "observations", spaces.observation, labels),
        _fitted(arrays, "actions", spaces.action, labels),
        rewards,
        lengths,
        terminated.astype(bool),
        first_observations=begins + np.arange(len(lengths)),
        first_actions=begins,
        infos={name[5:]: each for name, each in arrays.items() if name.startswith("info/")},
    )


def named_parts(name: str, values: Any) -> Arrays:
    """Records, dictionaries and tuples of arrays, each part under its path."""
    if isinstance(values, tuple):
        values = dict(enumerate(values))
    keys = list(values) if isinstance(values, Mapping) else np.asarray(values).dtype.names
    if not keys:
        return {name: np.asarray(values)}
    parts = (named_parts(f"{name}/{key}", values[key]) for key in keys)
    return {path: column for each in parts for path, column in each.items()}


def _rows_of_episodes(name: str, lengths: Array) -> Array:
    if name in ("lengths", "terminated"):
        return np.ones_like(lengths)
    return lengths + name.startswith("observations")


def _check_rows(name: str, rows: int, lengths: Array) -> None:
    ends = _rows_of_episodes(name, lengths).cumsum()
    if rows != ends[-1]:
        short = f"they run out in episode {ends.searchsorted(rows, side='right')}"
        where = short if rows < ends[-1] else f"they go on after episode {len(ends) - 1}, the last"
        raise UnfitError(
            f"has {rows} rows of {name}, where {ends[-1]} are needed: by `lengths`, {where}. An "
            "episode of T steps has T + 1 observations, one `terminated`, and T rows of "
            "everything else."
        )


def _place(name: str, is_wrong: Array, lengths: Array, labels: "Array | None") -> str:
    """Of the first wrong value."""
    row, rows = (
        is_wrong.reshape(len(is_wrong), -1).any(1).argmax(),
        _rows_of_episodes(name, lengths),
    )
    episode = rows.cumsum().searchsorted(row, side="right")
    label = episode if labels is None else labels[episode]
    return f"first in episode {label} at step {row - rows[:episode].sum()}"


def _fitted(arrays: Arrays, name: str, space: Space, labels: "Array | None") -> Array:
    if children := children_of(space):
        parts = {k: _fitted(arrays, f"{name}/{k}", part, labels) for k, part in children.items()}
        records = np.zeros(len(next(iter(parts.values()))), storage_dtype(space))
        for key, values in parts.items():
            records[key] = values
        return records
    values, lengths = _shaped(arrays, name, space.shape or ()), arrays["lengths"]
    is_float = np.dtype(space.dtype).kind == "f"
    if not is_float and values.dtype.kind == "f" and (values % 1).any():
        where = _place(name, values % 1 != 0, lengths, labels)
        raise UnfitError(f"has fractions in {name}, {where}, and their space is {space}.")
    low, high = _bounds(space)
    if is_float:  # A float64 may lie just outside its own value as a float32, whatever its size.
        low, high = low.astype(float), high.astype(float)
        low, high = low - _ROUNDING * abs(low).clip(1), high + _ROUNDING * abs(high).clip(1)
    # Envs often pass the bounds that they declare for measurements, which does no harm.
    is_bounded = name.startswith("actions") or not is_float
    if is_bounded and ((values.min(0) < low) | (values.max(0) > high)).any():
        where = _place(name, (values < low) | (values > high), lengths, labels)
        raise UnfitError(
            f"has {name} from {values.min():g} to {values.max():g}, which leave {space}, {where}. "
            "Save them in the env's units, clipped if the env clips them."
        )
    return np.ascontiguousarray(values, storage_dtype(space))


def _bounds(space: Space) -> tuple[Any, Any]:
    match space:
        case Box():
            return space.low, space.high
        case Discrete():
            return space.start, space.start + space.n - 1
        case MultiDiscrete():
            return space.start, space.start + space.nvec - 1
    return 0, 1


def _shaped(arrays: Arrays, name: str, shape: tuple[int, ...]) -> Array:
    if name not in arrays:
        raise UnfitError(f"holds no {name}, which this run needs. It has: {', '.join(arrays)}.")
    values = arrays[name]
    if values.shape[1:] != shape and {values.shape[1:], shape} != {(), (1,)}:
        raise UnfitError(
            f"has {name} of shape {values.shape[1:]}, and the env has {shape}. Record them on "
            "this env, with its wrappers."
        )
    return values.reshape(len(values), *shape)
