"""Reads a Minari data set through Minari, which is never left to make the env that it names."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ...algos.data.dataset_checks import UnfitError, named_parts
from ...algos.spaces import parts_of, storage_dtype
from ...common.imports import missing_extra
from ...contracts import Array, Spaces
from .contents import Contents, GrowingArrays, check_room

_METADATA = "metadata.json"


def read_minari(path: Path) -> Contents:
    """`path` is its folder, the `data` folder in that, or the id of one that is on this machine."""
    try:
        from minari import MinariDataset
        from minari.dataset.minari_storage import MinariStorage
        from minari.storage.datasets_root_dir import get_dataset_path
    except ImportError:
        raise missing_extra("minari", "data.path") from None

    folder = path if path.exists() else get_dataset_path(str(path))
    folder = folder if (folder / _METADATA).is_file() else folder / "data"
    if not (folder / _METADATA).is_file():
        raise UnfitError(
            f"is no Minari data set on this machine: there is no {folder / _METADATA}. "
            "Nothing is downloaded here, which `minari download ID` does."
        )
    try:
        if not {"observation_space", "action_space"} <= {*MinariStorage.read_raw_metadata(folder)}:
            raise UnfitError(
                f"declares no spaces in its {_METADATA}, and Minari would run the code that it "
                "names to find them. If you trust it, save it again with its spaces."
            )
        return _episodes_of(MinariDataset(folder))
    except (AssertionError, ImportError, LookupError, OSError, TypeError, ValueError) as error:
        raise UnfitError(f"cannot be read by Minari: {error!r}.") from None


def _episodes_of(stored: Any) -> Contents:
    spaces = Spaces(stored.observation_space, stored.action_space)
    parts = [part for space in vars(spaces).values() for part in parts_of(space).values()]
    for part in (each for each in parts if each.shape is None):
        raise UnfitError(f"has the space {part}, which no network reads.")
    row = sum(storage_dtype(part).itemsize * math.prod(part.shape or ()) for part in parts)
    check_room(stored.total_steps * (row + 4))
    joined = GrowingArrays()
    for episode in stored.iterate_episodes():
        length, ended = len(episode.rewards), np.flatnonzero(episode.terminations)
        pieces = named_parts("observations", episode.observations)
        pieces |= named_parts("actions", episode.actions) | {
            "rewards": np.asarray(episode.rewards, float)
        }
        for name, each in pieces.items():
            if len(each) != (needed := length + name.startswith("observations")):
                raise UnfitError(
                    f"has {len(each)} rows of {name} in episode {episode.id}, where its "
                    f"{length} rewards need {needed}."
                )
        if len(ended) and ended[0] != length - 1:
            raise UnfitError(f"has steps after a termination, in episode {episode.id}.")
        joined.add({name: _narrowed(each) for name, each in pieces.items()})
        joined.add({"lengths": np.array([length]), "terminated": np.array([len(ended) > 0])})
    return Contents({"lengths": np.zeros(0), **joined.arrays()}, spaces)


def _narrowed(values: Array) -> Array:
    return values.astype(np.float32) if values.dtype.kind == "f" else values
