"""Checkpoints: a JSON manifest each, and chunks of raw bytes that are named by their content."""

import contextlib
import hashlib
import json
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...contracts import ConfigError, RunError, State
from .atomic import write_atomically
from .encoding import decode, encode
from .upgrade import upgrade_state

log = logging.getLogger(__name__)

FORMAT = 2

# How far a checkpoint's iteration had come. A resume does the rest.
Stage = Literal["new", "learned", "called back", "logged", "finished"]

_INTERIM_KEPT = 2  # One to fall back to.


def refuse_newer_format(stored: int, path: Path, known: int = FORMAT) -> None:
    if stored > known:
        raise ConfigError(
            f"{path} has format {stored}, and this drillbook reads up to format {known}. "
            "It was written by a newer release: upgrade drillbook."
        )


class DamagedError(Exception):
    pass


class UnreadableError(DamagedError):
    """The file itself may be intact."""


@dataclass(frozen=True)
class Manifest:
    steps: int
    # The steps of the checkpoint that had scored best when this one was saved.
    best: int | None
    chunks: list[str]
    state: State
    # The chunks of the replay buffers, which only a resume needs.
    shards: list[str]
    format: int
    # Whether it only bridges the time to the next one, and so does not count as one to keep.
    interim: bool = False
    # What config.yaml and run.json held, the first of them encoded like the state.
    config: State | None = None
    info: State | None = None


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._chunks = path / "chunks"

    def steps(self) -> list[int]:
        names = (re.fullmatch(r"step-(\d+)\.json", each) for each in _names_in(self.path))
        return sorted(int(name[1]) for name in names if name)

    def exist(self) -> bool:
        return any(self.path.glob("step-????????????.json"))

    def manifest_file(self, steps: int) -> Path:
        return self.path / f"step-{steps:012d}.json"

    def save(
        self,
        steps: int,
        state: State,
        best: int | None,
        keep: int,
        shards: Sequence[str] = (),
        *,
        interim: bool = False,
        config: State | None = None,
        info: State | None = None,
    ) -> None:
        """The manifest is written last, so a checkpoint is either whole or absent.

        `shards` are chunks that have been stored already, and that it names too.
        """
        chunks: list[str] = []

        def store(content: bytes) -> str:
            chunks.append(self.store(content))
            return chunks[-1]

        self._chunks.mkdir(parents=True, exist_ok=True)
        body = {"steps": steps, "best": best, "state": encode(state, store), "chunks": chunks}
        body |= {"pieces": list(shards), "interim": interim}
        body |= {"config": encode(config, store), "info": info}
        manifest = {"format": FORMAT, "sha256": _digest(body), "body": body}
        write_atomically(self.manifest_file(steps), json.dumps(manifest).encode())
        try:
            self._prune(keep, spared=(info or {}).get("kept_checkpoints", ()))
        except UnreadableError as error:
            log.warning("No checkpoint is pruned this time: %s.", error)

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
        return set(_names_in(self._chunks))

    @contextlib.contextmanager
    def saving(self, steps: int) -> Iterator[None]:
        """Tidies up after a failure of the disk, and explains it."""
        try:
            yield
        except OSError as error:
            with contextlib.suppress(OSError):
                self.remove_unnamed_chunks()
            raise RunError(
                f"could not save the checkpoint of step {steps} in {self.path}: {error.strerror}. "
                "The earlier ones are intact."
            ) from error

    def find(
        self, steps: int | None = None, best: bool = False, with_replay: bool = True
    ) -> Manifest | None:
        """The given checkpoint, the best one, or else the newest that is intact."""
        if best:
            steps = newest.best if (newest := self.find(with_replay=with_replay)) else None
            if steps is None:
                raise ConfigError(
                    "this run has no best checkpoint, because it had no evaluation, or none "
                    "within the objective's limits."
                )
        if steps is not None:
            if steps not in (stored := self.steps()):
                raise ConfigError(
                    f"there is none at step {steps}. The run has: {stored}.", "checkpoint"
                )
            try:
                return self._verified(steps, with_replay)
            except DamagedError as error:
                raise ConfigError(f"the checkpoint of step {steps} is damaged: {error}.") from None
        for candidate in reversed(self.steps()):
            try:
                return self._verified(candidate, with_replay)
            except DamagedError as error:
                log.warning(
                    "The checkpoint of step %d is damaged (%s). Falling back to the one before.",
                    *(candidate, error),
                )
        return None

    def load(self, manifest: Manifest, *keys: str, config: State | None = None) -> State:
        """The whole state, or some of its top-level keys. An older one may need its `config`."""
        state = {key: decode(manifest.state[key], self.fetch) for key in keys or manifest.state}
        if manifest.format < FORMAT:
            upgrade_state(state, config)
        return state

    def newest_manifest(self) -> Manifest | None:
        """Whatever the state of its chunks."""
        for steps in reversed(self.steps()):
            with contextlib.suppress(DamagedError):
                return self._read(steps)
        return None

    def config_of(self, manifest: Manifest) -> State | None:
        document: State | None = decode(manifest.config, self.fetch)
        return document

    def remove_unnamed_chunks(self) -> None:
        """Unless a manifest cannot be read, which might name any of them."""
        with contextlib.suppress(UnreadableError):
            self._keep_chunks_of(self._sound(self.steps()))

    def _prune(self, keep: int, spared: Collection[int]) -> None:
        """It reads all that it keeps before it deletes anything."""
        stored = self.steps()
        recent: list[Manifest] = []
        regular = 0
        for steps in reversed(stored):
            for manifest in self._sound([steps]) if regular < keep else ():
                if not manifest.interim or (not regular and len(recent) < _INTERIM_KEPT):
                    recent.append(manifest)
                    regular += not manifest.interim
        older = {*spared, *(each.best for each in recent)} - {each.steps for each in recent}
        kept = recent + self._sound([steps for steps in stored if steps in older])
        for steps in set(stored) - {each.steps for each in kept}:
            self.manifest_file(steps).unlink()
        self._keep_chunks_of(kept)

    def _keep_chunks_of(self, manifests: list[Manifest]) -> None:
        named = {name for each in manifests for name in each.chunks + each.shards}
        for name in self.chunk_names() - named:
            (self._chunks / name).unlink()

    def _sound(self, steps: list[int]) -> list[Manifest]:
        """The manifests that are not damaged. Raises where it cannot tell."""
        manifests = []
        for each in steps:
            try:
                manifests.append(self._read(each))
            except UnreadableError:
                if self.manifest_file(each).is_file():
                    raise
            except DamagedError:
                continue
        return manifests

    def _read(self, steps: int) -> Manifest:
        path = self.manifest_file(steps)
        try:
            manifest = json.loads(path.read_bytes())
            refuse_newer_format(manifest["format"], path)
            if manifest["sha256"] == _digest(manifest["body"]):
                body = manifest["body"]
                return Manifest(shards=body.pop("pieces", []), **body, format=manifest["format"])
        except OSError as error:
            raise UnreadableError(f"{path.name} cannot be read: {error.strerror}") from None
        except (ValueError, TypeError, KeyError):
            pass
        raise DamagedError(f"{path.name} is cut short or altered")

    def _verified(self, steps: int, with_replay: bool) -> Manifest:
        manifest = self._read(steps)
        for name in manifest.chunks + (manifest.shards if with_replay else []):
            if not self._is_intact(name):
                raise DamagedError(f"its chunk {name[:12]}… is missing or altered")
        return manifest

    def _is_intact(self, name: str) -> bool:
        with contextlib.suppress(OSError):
            return hashlib.sha256(self.fetch(name)).hexdigest() == name
        return False


def _names_in(folder: Path) -> list[str]:
    """Unlike `glob`, it does not take a folder that cannot be read for an empty one."""
    return [each.name for each in folder.iterdir()] if folder.is_dir() else []


def _digest(body: State) -> str:
    return hashlib.sha256(json.dumps(body).encode()).hexdigest()
