"""Reads and writes demonstrations: episodes in an npz file of plain arrays."""

import contextlib
import math
import pickle
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from ...contracts import Array, ConfigError, Space, Spaces
from ..spaces import storage_dtype

_KEY = "algo.demonstrations.file"
_NAMES = ("observations", "actions", "lengths", "rewards", "terminated", "info")
_ROUNDING = 1e-5
_MOST_BYTES = 2 * 10**9
_MOST_ARRAYS = 1000
_MOST_EPISODES = 10**6


@dataclass(frozen=True)
class Demonstration:
    """An episode of T steps. Dict spaces have records, with a field for each key."""

    observations: Array  # T + 1 of them
    actions: Array  # In the env's units
    rewards: "Array | None" = None
    # Whether the last step ended the episode for good, and not at a time limit.
    terminated: bool = False
    infos: dict[str, Array] = field(default_factory=dict)


class _UnfitError(Exception):
    """What is wrong with the file, to follow its name."""


def save_demonstrations(file: Path | BinaryIO, episodes: Sequence[Demonstration]) -> None:
    arrays: dict[str, Any] = {"lengths": [len(each.actions) for each in episodes]}
    for name in ("observations", "actions", "rewards"):
        if getattr(episodes[0], name) is not None:
            arrays |= _columns(name, np.concatenate([getattr(each, name) for each in episodes]))
    for key in episodes[0].infos:
        arrays[f"info/{key}"] = np.concatenate([each.infos[key] for each in episodes])
    arrays["terminated"] = [each.terminated for each in episodes]
    np.savez_compressed(file, allow_pickle=False, **arrays)


def load_demonstrations(
    path: str | Path, spaces: Spaces, allow_pickle: bool = False
) -> list[Demonstration]:
    """`allow_pickle` is for baselines' files. Reading one runs whatever code it holds."""
    try:
        with _open(Path(path).expanduser(), allow_pickle) as archive:
            is_baselines = {"obs", "acs"} <= archive.keys()
            arrays = _from_baselines(archive, spaces) if is_baselines else _plain_arrays(archive)
        return _episodes(arrays, spaces)
    except _UnfitError as error:
        raise ConfigError(f"{path} {error}", _KEY) from None


def checksums(episodes: Sequence[Demonstration]) -> dict[str, int]:
    """Of all that is learned from, by the arrays' names."""
    sums = dict.fromkeys(_NAMES, 0)
    for each in episodes:
        arrays = {
            **_columns("observations", each.observations),
            "actions": each.actions,
            "lengths": np.array(len(each.actions)),
            "rewards": np.zeros(0) if each.rewards is None else each.rewards,
            "terminated": np.array(each.terminated),
            **{f"info/{key}": each.infos[key] for key in sorted(each.infos)},
        }
        for path, values in arrays.items():
            name = path.partition("/")[0]
            sums[name] = zlib.crc32(values.tobytes(), sums[name])
    return sums


@contextlib.contextmanager
def _open(path: Path, allow_pickle: bool) -> Iterator[Mapping[str, Array]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=allow_pickle) as npz:
            _refuse_too_large(zipfile.ZipFile(file))
            yield npz
    except OSError as error:
        raise _UnfitError(f"cannot be read: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, pickle.UnpicklingError) as error:
        raise _UnfitError(f"is no npz file, or a damaged one ({error}). See numpy.savez.") from None
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise _UnfitError(f"holds an array that cannot be used: {error}.") from None
        raise _UnfitError(
            "holds Python objects, and reading those can run any code. Save plain arrays or, for "
            "a file of baselines' that you trust, set algo.demonstrations.allow_pickle=true."
        ) from None


def _refuse_too_large(archive: zipfile.ZipFile) -> None:
    """NumPy makes room for what a header declares before it reads any of it."""
    members = archive.infolist()
    if len(members) > _MOST_ARRAYS:
        raise _UnfitError(f"holds {len(members):,} arrays, and the limit is {_MOST_ARRAYS:,}.")
    if (size := sum(each.file_size for each in members)) > _MOST_BYTES:
        raise _UnfitError(
            f"unpacks to {size / 1e9:,.1f} GB, and the limit is {_MOST_BYTES / 1e9:g} GB. "
            "Save fewer episodes."
        )
    for member in members:
        with archive.open(member) as file:
            is_first = np.lib.format.read_magic(file) == (1, 0)
            formats = np.lib.format
            read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
            shape, _, dtype = read(file)
        # Python objects are pickled, and take a byte each at least.
        if math.prod(shape) * (1 if dtype.hasobject else dtype.itemsize or 1) > member.file_size:
            raise _UnfitError(
                f"is damaged: {member.filename} declares the shape {shape}, and holds "
                f"{member.file_size:,} bytes."
            )


def _plain_arrays(archive: Mapping[str, Array]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name in archive:
        if name.partition("/")[0] not in _NAMES:
            raise _UnfitError(f"holds {name}. The arrays are called: {', '.join(_NAMES)}.")
        arrays |= _columns(name, np.asarray(archive[name]))
    if "lengths" in arrays:
        return arrays
    # Episodes of one length may instead lie along the first axis.
    steps = {name: each for name, each in arrays.items() if name != "terminated"}
    actions = next((each for name, each in steps.items() if name.startswith("actions")), None)
    if actions is None:
        raise _UnfitError("holds no actions.")
    for name, each in steps.items():
        extra = name.startswith("observations")
        if actions.ndim < 2 or each.shape[:2] != (len(actions), actions.shape[1] + extra):
            raise _UnfitError(
                f"holds no lengths, so its arrays must be [episode, step, …], with one more "
                f"observation than actions. But {name} is {each.shape}, and the actions are "
                f"{actions.shape}."
            )
        arrays[name] = each.reshape(each.shape[0] * each.shape[1], *each.shape[2:])
    return {**arrays, "lengths": np.broadcast_to(actions.shape[1], len(actions))}


def _from_baselines(archive: Mapping[str, Array], spaces: Spaces) -> dict[str, Array]:
    """`acs`, `obs` and `info` are [episode][step], and the last two hold dictionaries."""
    names = {"acs": "actions", "obs": "observations", "info": "info"}
    arrays = {}
    try:
        arrays["lengths"] = np.array([len(each) for each in archive["acs"]])
        for theirs in names.keys() & archive.keys():
            steps = [step for episode in archive[theirs] for step in episode]
            if steps and isinstance(steps[0], Mapping):
                keys = set(steps[0]).intersection(*steps)
                arrays |= {f"{names[theirs]}/{k}": np.array([s[k] for s in steps]) for k in keys}
            else:
                arrays[names[theirs]] = np.array(steps)
    except TypeError:
        raise _UnfitError("has baselines' names, but not arrays of [episode][step].") from None
    # Its demonstrator leaves the clipping to the env.
    box, actions = spaces.action, arrays.get("actions", np.zeros(0))
    if isinstance(box, Box) and actions.shape[1:] == box.shape and actions.dtype.kind == "f":
        arrays["actions"] = actions.clip(box.low, box.high)
    return {k: v for k, v in arrays.items() if not k.startswith("info") or v.dtype.kind in "biuf"}


def _columns(name: str, array: Array) -> dict[str, Array]:
    if not array.dtype.names:
        return {name: array}
    fields = (_columns(f"{name}/{key}", array[key]) for key in array.dtype.names)
    return {path: column for each in fields for path, column in each.items()}


def _episodes(arrays: dict[str, Array], spaces: Spaces) -> list[Demonstration]:
    if (count := arrays["lengths"].size) > _MOST_EPISODES:
        raise _UnfitError(f"holds {count:,} episodes, and the limit is {_MOST_EPISODES:,}.")
    for name, each in arrays.items():
        if each.dtype.kind not in "biuf":
            raise _UnfitError(f"holds {name} as {each.dtype}. Save it as an array of numbers.")
        if not np.isfinite(each).all():
            raise _UnfitError(f"holds a NaN or an infinity in {name}.")
    lengths = arrays["lengths"].ravel()
    if not len(lengths) or (lengths < 1).any() or (lengths % 1).any():
        raise _UnfitError("needs one episode at least, and lengths that are whole numbers from 1.")
    if lengths.max() > _MOST_BYTES:
        raise _UnfitError(f"declares an episode of {lengths.max():,.0f} steps, and holds fewer.")
    ends = np.cumsum(lengths, dtype=int)
    steps = int(ends[-1])

    observations = _fitted(arrays, "observations", spaces.observation, steps + count)
    actions = _fitted(arrays, "actions", spaces.action, steps)
    rewards = _rows(arrays, "rewards", steps, ()).astype(float) if "rewards" in arrays else None
    terminated = _rows({"terminated": np.zeros(count), **arrays}, "terminated", count, ())
    infos = {k[5:]: _rows(arrays, k, steps) for k in arrays if k.startswith("info/")}
    return [
        Demonstration(
            observations[first + i : end + i + 1],
            actions[first:end],
            None if rewards is None else rewards[first:end],
            bool(terminated[i]),
            {key: values[first:end] for key, values in infos.items()},
        )
        for i, (first, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True))
    ]


def _fitted(arrays: dict[str, Array], name: str, space: Space, count: int) -> Array:
    if isinstance(space, Mapping):
        parts = {key: _fitted(arrays, f"{name}/{key}", part, count) for key, part in space.items()}
        records = np.zeros(count, storage_dtype(space))
        for key, values in parts.items():
            records[key] = values
        return records
    values = _rows(arrays, name, count, space.shape)
    is_float = np.dtype(space.dtype).kind == "f"
    if not is_float and values.dtype.kind == "f" and (values % 1).any():
        raise _UnfitError(f"has fractions in {name}, and the env has {space}.")
    low, high = _bounds(space)
    # Envs often pass the bounds that they declare for measurements, which does no harm.
    is_bounded = name.startswith("actions") or not is_float
    if is_bounded and ((values < low - _ROUNDING) | (values > high + _ROUNDING)).any():
        raise _UnfitError(
            f"has {name} from {values.min():g} to {values.max():g}, and the env has {space}. "
            "Save them in the env's units, clipped if the env clips them."
        )
    return values.astype(storage_dtype(space))


def _bounds(space: Space) -> tuple[Any, Any]:
    match space:
        case Box():
            return space.low, space.high
        case Discrete():
            return space.start, space.start + space.n - 1
        case MultiDiscrete():
            return space.start, space.start + space.nvec - 1
    return 0, 1


def _rows(
    arrays: dict[str, Array], name: str, count: int, shape: tuple[int, ...] | None = None
) -> Array:
    if name not in arrays:
        raise _UnfitError(f"holds no {name}, which this env needs. It has: {', '.join(arrays)}.")
    values = np.atleast_1d(arrays[name])
    if len(values) != count:
        raise _UnfitError(
            f"has {len(values)} rows of {name}, where {count} are needed. An episode of T steps "
            "has T + 1 observations, one `terminated`, and T rows of everything else."
        )
    if shape is None:
        return values
    if values.shape[1:] != shape and {values.shape[1:], shape} != {(), (1,)}:
        raise _UnfitError(
            f"has {name} of shape {values.shape[1:]}, and the env has {shape}. Record them on "
            "this env, with its wrappers."
        )
    return values.reshape(count, *shape)
