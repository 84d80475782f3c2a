"""Whose a run of format 1 is. It has no seal, so only the file system can tell.

Copying, unpacking or editing a file sets its ctime to the present, and nothing sets it back.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ....contracts import State

_LONGEST_WRITE = 2.0


def was_written_here(folder: Path, info: State) -> bool:
    """Whether this user made its config.yaml at the very moment at which the run last started."""
    try:
        config = (folder / "config.yaml").lstat()
        delay = config.st_ctime - [info, *info.get("resumes", [])][-1]["started"]
        directory = Path(info["directory"])
        saves = [each.lstat().st_ctime for each in folder.glob("checkpoints/step-*")]
    except (OSError, KeyError, TypeError):
        return False
    is_outside = directory.is_absolute() and not _is_inside(directory, folder)
    is_untouched = config.st_uid == os.geteuid() and abs(delay) < _LONGEST_WRITE
    precedes_training = config.st_ctime <= max(saves, default=config.st_ctime)
    return info["format"] == 1 and is_outside and is_untouched and precedes_training


def names_only_this_project(folder: Path, info: State, code: Iterable[tuple[str, str]]) -> bool:
    """Whether it started here, and all it names was defined here before it started and arrived."""

    def was_here(key: str, text: str) -> bool:
        if not (found := re.fullmatch(r"(\w+(?:\.\w+)*):([\w/-]+)", text)):
            return False
        file = Path(*found[1].split(".")).with_suffix(".py")
        status, arrived = file.lstat(), (folder / "config.yaml").lstat().st_ctime
        is_older = status.st_uid == os.geteuid() and status.st_ctime < info["started"] < arrived
        defines = re.search(rf"^(class|def) {found[2]}\b".encode(), file.read_bytes(), re.MULTILINE)
        return is_older and bool(defines or key == "env.id") and not _is_inside(file, folder)

    try:
        is_from_here = info["format"] == 1 and info["directory"] == str(Path.cwd())
        return is_from_here and all(was_here(key, text) for key, text in code)
    except (OSError, KeyError, TypeError):
        return False


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
