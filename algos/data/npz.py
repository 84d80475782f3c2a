"""Opens an npz file of episodes, within a limit on its size and without running code."""

import contextlib
import math
import pickle
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from ...contracts import Array
from .dataset_checks import Arrays, UnfitError, named_parts

NAMES = ("observations", "actions", "lengths", "rewards", "terminated", "info")
SPACES = "spaces"  # What `drillbook record` adds: the env's spaces, as JSON.
_MOST_ARRAYS = 1000


@contextlib.contextmanager
def open_npz(
    path: Path, check_size: Callable[[int], None], allow_pickle: bool = False
) -> Iterator[Mapping[str, Array]]:
    """`check_size` is given the bytes that it unpacks to, before any is read."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=allow_pickle) as npz:
            _refuse_too_large(zipfile.ZipFile(file), check_size)
            yield npz
    except OSError as error:
        raise UnfitError(f"cannot be read: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, pickle.UnpicklingError) as error:
        raise UnfitError(f"is no npz file, or a damaged one ({error}). See numpy.savez.") from None
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise UnfitError(f"holds an array that cannot be used: {error}.") from None
        raise UnfitError(
            "holds Python objects, and reading those can run any code. Save plain arrays or, for "
            "demonstrations of baselines' that you trust, set "
            "algo.demonstrations.allow_pickle=true."
        ) from None


def plain_arrays(archive: Mapping[str, Array]) -> Arrays:
    names = [name for name in archive if name != SPACES]
    for name in names:
        if name.partition("/")[0] not in NAMES:
            raise UnfitError(f"holds {name}. The arrays are called: {', '.join(NAMES)}.")
    arrays = {k: v for name in names for k, v in named_parts(name, archive[name]).items()}
    if "lengths" in arrays:
        return arrays
    # Episodes of one length may instead lie along the first axis.
    steps = {name: each for name, each in arrays.items() if name != "terminated"}
    actions = next((each for name, each in steps.items() if name.startswith("actions")), None)
    if actions is None:
        raise UnfitError("holds no actions.")
    for name, each in steps.items():
        extra = name.startswith("observations")
        if actions.ndim < 2 or each.shape[:2] != (len(actions), actions.shape[1] + extra):
            raise UnfitError(
                f"holds no lengths, so its arrays must be [episode, step, …], with one more "
                f"observation than actions. But {name} is {each.shape}, and the actions are "
                f"{actions.shape}."
            )
        arrays[name] = each.reshape(each.shape[0] * each.shape[1], *each.shape[2:])
    return {**arrays, "lengths": np.broadcast_to(actions.shape[1], len(actions))}


def _refuse_too_large(archive: zipfile.ZipFile, check_size: Callable[[int], None]) -> None:
    """NumPy makes room for what a header declares before it reads any of it."""
    members = archive.infolist()
    if len(members) > _MOST_ARRAYS:
        raise UnfitError(f"holds {len(members):,} arrays, and the limit is {_MOST_ARRAYS:,}.")
    check_size(sum(each.file_size for each in members))
    for member in members:
        with archive.open(member) as file:
            is_first = np.lib.format.read_magic(file) == (1, 0)
            formats = np.lib.format
            read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
            shape, _, dtype = read(file)
        # Python objects are pickled, and take a byte each at least.
        if math.prod(shape) * (1 if dtype.hasobject else dtype.itemsize or 1) > member.file_size:
            raise UnfitError(
                f"is damaged: {member.filename} declares the shape {shape}, and holds "
                f"{member.file_size:,} bytes."
            )
