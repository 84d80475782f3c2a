"""Reads and writes demonstrations: episodes in an npz file of plain arrays."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from gymnasium.spaces import Box

from ...contracts import Array, ConfigError, Spaces
from .dataset import Dataset
from .dataset_checks import Arrays, UnfitError, as_dataset, check_numbers, named_parts
from .npz import NAMES, SPACES, open_npz, plain_arrays

_KEY = "algo.demonstrations.file"
_MOST_BYTES = 2 * 10**9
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


def save_demonstrations(
    file: Path | BinaryIO, episodes: Sequence[Demonstration], spaces: str | None = None
) -> None:
    """`spaces` describes the env's, for a run that has no env to ask."""
    arrays: dict[str, Any] = {"lengths": [len(each.actions) for each in episodes]}
    for name in ("observations", "actions", "rewards"):
        if getattr(episodes[0], name) is not None:
            arrays |= named_parts(name, np.concatenate([getattr(each, name) for each in episodes]))
    for key in episodes[0].infos:
        arrays[f"info/{key}"] = np.concatenate([each.infos[key] for each in episodes])
    arrays["terminated"] = [each.terminated for each in episodes]
    np.savez_compressed(file, allow_pickle=False, **arrays, **({SPACES: spaces} if spaces else {}))


def load_demonstrations(
    path: str | Path, spaces: Spaces, allow_pickle: bool = False
) -> list[Demonstration]:
    """`allow_pickle` is for baselines' files. Reading one runs whatever code it holds."""
    try:
        with open_npz(Path(path).expanduser(), _check_size, allow_pickle) as archive:
            is_baselines = {"obs", "acs"} <= archive.keys()
            arrays = _from_baselines(archive, spaces) if is_baselines else plain_arrays(archive)
        if (count := arrays["lengths"].size) > _MOST_EPISODES:
            raise UnfitError(f"holds {count:,} episodes, and the limit is {_MOST_EPISODES:,}.")
        check_numbers(arrays)
        return _episodes(as_dataset(arrays, spaces))
    except UnfitError as error:
        raise ConfigError(f"{path} {error}", _KEY) from None


def checksums(episodes: Sequence[Demonstration]) -> dict[str, int]:
    """Of all that is learned from, by the arrays' names."""
    sums = dict.fromkeys(NAMES, 0)
    for each in episodes:
        arrays = {
            **named_parts("observations", each.observations),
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


def _check_size(size: int) -> None:
    if size > _MOST_BYTES:
        raise UnfitError(
            f"unpacks to {size / 1e9:,.1f} GB, and the limit is {_MOST_BYTES / 1e9:g} GB. "
            "Save fewer episodes."
        )


def _from_baselines(archive: Mapping[str, Array], spaces: Spaces) -> Arrays:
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
        raise UnfitError("has baselines' names, but not arrays of [episode][step].") from None
    # Its demonstrator leaves the clipping to the env.
    box, actions = spaces.action, arrays.get("actions", np.zeros(0))
    if isinstance(box, Box) and actions.shape[1:] == box.shape and actions.dtype.kind == "f":
        arrays["actions"] = actions.clip(box.low, box.high)
    return {k: v for k, v in arrays.items() if not k.startswith("info") or v.dtype.kind in "biuf"}


def _episodes(data: Dataset) -> list[Demonstration]:
    places = zip(data.first_observations, data.first_actions, data.lengths, strict=True)
    return [
        Demonstration(
            data.observations[seen : seen + length + 1],
            data.actions[first : first + length],
            None if data.rewards is None else data.rewards[first : first + length].astype(float),
            bool(terminated),
            {key: values[first : first + length] for key, values in data.infos.items()},
        )
        for (seen, first, length), terminated in zip(places, data.terminated, strict=True)
    ]
