"""Lets import paths name the user's own modules."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .run_folder import RunFolder


def find_users_modules(folder: RunFolder | None = None) -> None:
    """They may be in the working directory, or in the one that a stored run was started from."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    if folder and (there := folder.read_info().get("directory", here)) not in sys.path:
        sys.path.append(there)
