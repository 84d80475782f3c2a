"""Checkpoints: a JSON manifest each, and chunks of raw bytes that are named by their content."""

import contextlib
import hashlib
import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..contracts import ConfigError, RunError, State
from .atomic import write_atomically
from .encoding import decode, encode
from .upgrade import upgrade_state

log = logging.getLogger(__name__)

FORMAT = 2


def refuse_newer_format(stored: int, path: Path, known: int = FORMAT) -> None:
    if stored > known:
        raise ConfigError(
            f"{path} has format {stored}, and this drillbook reads up to format {known}. "
            "It was written by a newer release: upgrade drillbook."
        )


class DamagedError(Exception):
    pass


@dataclass(frozen=True)
class Manifest:
    steps: int
    # The steps of the checkpoint that had scored best when this one was saved.
    best: int | None
    chunks: list[str]
    state: State
    # The chunks of the replay buffers, which only training on needs.
    pieces: list[str] = field(default_factory=list)
    format: int = FORMAT


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._chunks = path / "chunks"

    def steps(self) -> list[int]:
        names = (re.fullmatch(r"step-(\d+)\.json", each.name) for each in self.path.glob("*"))
        return sorted(int(name[1]) for name in names if name)

    def manifest_file(self, steps: int) -> Path:
        return self.path / f"step-{steps:012d}.json"

    def save(
        self, steps: int, state: State, best: int | None, keep: int, pieces: Sequence[str] = ()
    ) -> None:
        """The manifest is written last, so a checkpoint is either whole or absent.

        `pieces` are chunks that have been stored already, and that it names too.
        """
        chunks: list[str] = []

        def store(content: bytes) -> str:
            chunks.append(self.store(content))
            return chunks[-1]

        self._chunks.mkdir(parents=True, exist_ok=True)
        body = {"steps": steps, "best": best, "state": encode(state, store), "chunks": chunks}
        body |= {"pieces": list(pieces)} if pieces else {}
        manifest = {"format": FORMAT, "sha256": _digest(body), "body": body}
        write_atomically(self.manifest_file(steps), json.dumps(manifest).encode())
        self._prune(keep)

    def store(self, content: bytes) -> str:
        """The chunk's name. It stays only if a checkpoint is then saved that names it."""
        name = hashlib.sha256(content).hexdigest()
        if not self._is_intact(name):
            self._chunks.mkdir(parents=True, exist_ok=True)
            write_atomically(self._chunks / name, content)
        return name

    def fetch(self, name: str) -> bytes:
        return (self._chunks / name).read_bytes()

    def chunk_names(self) -> set[str]:
        return {path.name for path in self._chunks.glob("*")}

    @contextlib.contextmanager
    def saving(self, steps: int) -> Iterator[None]:
        """Tidies up after a failure of the disk, and explains it."""
        try:
            yield
        except OSError as error:
            self.remove_unnamed_chunks()
            raise RunError(
                f"could not save the checkpoint of step {steps} in {self.path}: {error.strerror}. "
                "The earlier ones are intact."
            ) from error

    def find(
        self, steps: int | None = None, best: bool = False, with_rings: bool = True
    ) -> Manifest | None:
        """The given checkpoint, the best one, or else the newest that is intact."""
        if best:
            steps = newest.best if (newest := self.find(with_rings=with_rings)) else None
            if steps is None:
                raise ConfigError("this run has no best checkpoint, because it had no evaluation.")
        if steps is not None:
            if steps not in (stored := self.steps()):
                raise ConfigError(
                    f"there is none at step {steps}. The run has: {stored}.", "checkpoint"
                )
            try:
                return self._verified(steps, with_rings)
            except DamagedError as error:
                raise ConfigError(f"the checkpoint of step {steps} is damaged: {error}.") from None
        for candidate in reversed(self.steps()):
            try:
                return self._verified(candidate, with_rings)
            except DamagedError as error:
                log.warning(
                    "The checkpoint of step %d is damaged (%s). Falling back to the one before.",
                    *(candidate, error),
                )
        return None

    def load(self, manifest: Manifest, *keys: str) -> State:
        """The whole state, or some of its top-level keys."""
        state = {key: decode(manifest.state[key], self.fetch) for key in keys or manifest.state}
        if manifest.format < FORMAT:
            upgrade_state(state)
        return state

    def remove_unnamed_chunks(self) -> None:
        manifests = self._readable(self.steps())
        named = {name for each in manifests for name in each.chunks + each.pieces}
        for name in self.chunk_names() - named:
            (self._chunks / name).unlink()

    def _prune(self, keep: int) -> None:
        newest = self.steps()[-keep:]
        kept = {*newest, *(manifest.best for manifest in self._readable(newest))}
        for steps in set(self.steps()) - kept:
            self.manifest_file(steps).unlink()
        self.remove_unnamed_chunks()

    def _readable(self, steps: list[int]) -> list[Manifest]:
        manifests = []
        for each in steps:
            try:
                manifests.append(self._read(each))
            except DamagedError:
                continue
        return manifests

    def _read(self, steps: int) -> Manifest:
        path = self.manifest_file(steps)
        try:
            manifest = json.loads(path.read_bytes())
            refuse_newer_format(manifest["format"], path)
            if manifest["sha256"] == _digest(manifest["body"]):
                return Manifest(**manifest["body"], format=manifest["format"])
        except (OSError, ValueError, TypeError, KeyError):
            pass
        raise DamagedError(f"{path.name} is cut short or altered")

    def _verified(self, steps: int, with_rings: bool) -> Manifest:
        manifest = self._read(steps)
        for name in manifest.chunks + (manifest.pieces if with_rings else []):
            if not self._is_intact(name):
                raise DamagedError(f"its chunk {name[:12]}… is missing or altered")
        return manifest

    def _is_intact(self, name: str) -> bool:
        exists = (self._chunks / name).is_file()
        return exists and hashlib.sha256(self.fetch(name)).hexdigest() == name


def _digest(body: State) -> str:
    return hashlib.sha256(json.dumps(body).encode()).hexdigest()
