"""Which rows wandb has been given, so that it gets each once over kills, outages and resumes."""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...storage.atomic import write_atomically

# What an exact resume repeats. Times differ, as may what a user's callback logs.
_REPEATED = ("steps", "episode", "train/", "eval/", "video/")


def _digest(row: Mapping[str, Any]) -> str:
    repeated = [(key, value) for key, value in sorted(row.items()) if key.startswith(_REPEATED)]
    return hashlib.blake2b(json.dumps(repeated).encode(), digest_size=8).hexdigest()


class Ledger:
    """A row's place in it is wandb's `_step`, which never goes back, unlike `steps`."""

    def __init__(self, folder: Path) -> None:
        self._rows_file, self._facts_file = folder / "rows.txt", folder / "rows.json"
        # The run's id, name, project and entity in wandb.
        self.path: dict[str, Any] = {}
        # The folder of a part of the run that has not finished, and the rows from before it.
        self.unfinished: str | None = None
        self.rows_before = 0
        self._digests: list[str] = []
        with contextlib.suppress(OSError, ValueError):
            self._digests = self._rows_file.read_text().split()
            self.path, self.unfinished, self.rows_before = json.loads(self._facts_file.read_bytes())
        self._known = set(self._digests)

    def __len__(self) -> int:
        return len(self._digests)

    def __contains__(self, row: Mapping[str, Any]) -> bool:
        return _digest(row) in self._known

    def go_on_from(self, count: int) -> None:
        """Forget the later rows. A run in wandb may also have more, from another program."""
        self._digests = (self._digests + ["-"] * count)[:count]
        self._known = set(self._digests)
        write_atomically(self._rows_file, "".join(f"{each}\n" for each in self._digests).encode())

    def add(self, row: Mapping[str, Any]) -> int:
        """Its place."""
        self._digests.append(digest := _digest(row))
        self._known.add(digest)
        with self._rows_file.open("a") as file:
            print(digest, file=file)
        return len(self) - 1

    def note(self, path: dict[str, Any], unfinished: str | None) -> None:
        self.path, self.unfinished, self.rows_before = facts = path, unfinished, len(self)
        write_atomically(self._facts_file, json.dumps(facts).encode())
