"""From `data.path` to a data set that has been checked."""

from pathlib import Path
from typing import Any

from ...algos.data.dataset import Dataset
from ...algos.data.dataset_checks import UnfitError, as_dataset, check_numbers
from ...algos.data.npz import SPACES, open_npz, plain_arrays
from ...contracts import ConfigError, Spaces
from ..config.data_schema import DataConfig
from .contents import Contents, check_room
from .data_spaces import dealt_to_parts, spaces_from_json, spaces_in

_TABLES = (".csv", ".tsv", ".txt", ".parquet")


def read_data(
    config: DataConfig, spaces: Spaces | None, needs_rewards: bool
) -> tuple[Dataset, dict[str, Any]]:
    """With what run.json says of it. `spaces` are the env's, if there is one."""
    try:
        contents = _contents(Path(str(config.path)).expanduser(), config, needs_rewards)
        arrays = contents.arrays
        check_numbers(arrays)
        if needs_rewards and "rewards" not in arrays:
            raise UnfitError("holds no rewards, which only algo=bc can do without.")
        spaces = spaces or spaces_in(contents, config)
        arrays = dealt_to_parts(arrays, spaces) if contents.columns else arrays
        data = as_dataset(arrays, spaces, contents.labels)
    except UnfitError as error:
        raise ConfigError(f"{config.path} {error}", "data.path") from None
    except OSError as error:
        cause = error.strerror or error
        raise ConfigError(f"{config.path} cannot be read: {cause}.", "data.path") from None
    facts: dict[str, Any] = {"sha256": data.digest(), "steps": data.steps}
    facts |= {"episodes": len(data.lengths), "terminated": int(data.terminated.sum())}
    if data.rewards is not None:
        facts["mean_return"] = float(data.returns().mean())
    return data, facts | ({"columns": contents.columns} if contents.columns else {})


def _contents(path: Path, config: DataConfig, needs_rewards: bool) -> Contents:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        with open_npz(path, check_room) as archive:
            declared = spaces_from_json(str(archive[SPACES])) if SPACES in archive else None
            return Contents(plain_arrays(archive), declared)
    if suffix in _TABLES:
        from .table import read_table  # It imports pandas.

        path.stat()
        return read_table(path, config, needs_rewards)
    if path.is_file() or (suffix and not path.is_dir()):
        raise UnfitError(f"is no Minari data set, and does not end in .npz, {', '.join(_TABLES)}.")
    from .minari_sets import read_minari

    return read_minari(path)
