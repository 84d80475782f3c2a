"""Whose a run of format 1 is. It has no seal, so only the file system can tell."""

import os
from pathlib import Path

from ...contracts import State

_LONGEST_WRITE = 2.0


def was_written_here(folder: Path, info: State) -> bool:
    """Whether this user made its config.yaml at the very moment at which the run last started.

    Copying, unpacking or editing a file sets its ctime to the present, and nothing sets it back.
    """
    try:
        config = (folder / "config.yaml").lstat()
        delay = config.st_ctime - [info, *info.get("resumes", [])][-1]["started"]
        directory = Path(info["directory"])
    except (OSError, KeyError, TypeError):
        return False
    is_outside = directory.is_absolute() and not directory.resolve().is_relative_to(
        folder.resolve()
    )
    is_untouched = config.st_uid == os.geteuid() and abs(delay) < _LONGEST_WRITE
    return info["format"] == 1 and is_outside and is_untouched
