"""Reads a metrics.jsonl while a run writes it."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any


class GrowingRows:
    def __init__(self, path: Path) -> None:
        self._path, self._inode, self._position = path, 0, 0

    def read(self) -> list[dict[str, Any]]:
        """The rows that have become whole since the last call, or all once a resume has begun."""
        rows = []
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            if (inode := os.fstat(file.fileno()).st_ino) != self._inode:
                self._inode, self._position = inode, 0
            file.seek(self._position)
            for line in file.read().split(b"\n")[:-1]:
                self._position += len(line) + 1
                with contextlib.suppress(ValueError):  # A resume names and drops damaged lines.
                    rows.append(json.loads(line))
        return rows
