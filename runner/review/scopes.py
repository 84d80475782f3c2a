"""Which commands a path stands for."""

from collections.abc import Sequence
from pathlib import Path

from ...contracts import ConfigError
from ..config.folders import GROUPS, SUFFIXES, config_folders, with_built_in
from .reviewer import Reviewer


def scope_of(path: Path | None, extra_folders: Sequence[Path]) -> tuple[Reviewer, list[str]]:
    """`path` is a conf folder, a file in one, a run folder, or a file on its own. None is all."""
    folders = config_folders(extra_folders)
    if path is None:
        return _everything(Reviewer(folders))
    if (path / "run.json").is_file():
        path = path / "config.yaml"
    if path.is_dir() and _is_conf_folder(path):
        return _everything(Reviewer(_folders_with(path, extra_folders)))
    if path.is_dir():
        raise ConfigError(f"{path} is neither a conf folder nor a run. Name its files instead.")

    file = path.parent.resolve() / path.name
    home = next((each for each in file.parents if each in folders or each.name == "conf"), None)
    if home is None or not (file.is_file() and file.suffix in SUFFIXES):
        return Reviewer(folders, path), [""]
    reviewer = Reviewer(folders if home in folders else _folders_with(home, extra_folders))
    group, _, name = file.relative_to(home).with_suffix("").as_posix().partition("/")
    if group == "recipe":
        group, name = "algo", name.partition("/")[0]
    if group in GROUPS and name:
        pick = f"{group}={name}"
        return reviewer, [c for c in reviewer.commands() if pick in c.lstrip("+").split()]
    return _everything(reviewer) if name or group == "config" else (Reviewer(folders, path), [""])


def _everything(reviewer: Reviewer) -> tuple[Reviewer, list[str]]:
    return reviewer, reviewer.commands()


def _is_conf_folder(path: Path) -> bool:
    return any((path / group).is_dir() for group in (*GROUPS, "recipe"))


def _folders_with(folder: Path, extra_folders: Sequence[Path]) -> list[Path]:
    """In the place of ./conf, of which it may be another version."""
    return with_built_in([*extra_folders, folder])
