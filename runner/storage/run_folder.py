"""A run's folder: its config and its run.json."""

import contextlib
import errno
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...contracts import ConfigError
from ..config.yaml_files import Tree, dump_yaml, read_text, read_yaml
from ..messages import warn_once
from .atomic import write_atomically
from .checkpoints import FORMAT, Checkpoints, refuse_newer_format
from .lock import FolderLock
from .upgrade import upgrade_config

# A new run would write over these, whoever left them.
_ESSENTIALS = ("run.json", "config.yaml", "metrics.jsonl", "monitor.csv", "checkpoints")
_CONTENTS = (*_ESSENTIALS, "superseded", "tensorboard", "wandb", "policy.onnx", "code.json")
_NOT_RUNS = {"superseded", "wandb"}
_LAST_KEY = "callbacks"  # Of config.yaml.
PRUNED = "the search has pruned its trial"  # A reason to finish.
_NO_CAUSE = "its process ended without a word, as after SIGKILL or a power cut."


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.checkpoints = Checkpoints(self.path / "checkpoints")
        self.metrics_file = self.path / "metrics.jsonl"
        self.monitor_file = self.path / "monitor.csv"
        # How a parent asks its ranks to stop. It holds the signal's number.
        self.stop_file = self.path / ".stop"
        # How it tells rank 0 what a resume is to change.
        self.pending_file = self.path / ".resume"
        # How a search asks the run to finish.
        self.prune_file = self.path / ".pruned"
        self._info_file = self.path / "run.json"
        self._config_file = self.path / "config.yaml"
        self.lock = FolderLock(self.path, "hydra.run.dir")
        self._recovered: set[Path] = set()
        # Whether `read_info` has had to make up a stand-in for a damaged run.json.
        self.has_lost_info = False

    def holds_run(self) -> bool:
        return os.path.lexists(self._info_file) or self.checkpoints.exist()

    def read_info(self) -> dict[str, Any]:
        """run.json. A run that is marked as running and that no process holds has failed."""
        held = self.lock.is_held()
        info = self._stored_info()
        has_died = info["status"] == "running" and not held
        return info | {"status": "failed", "error": _NO_CAUSE} if has_died else info

    def update_info(self, **changes: Any) -> None:
        self._write_info(self._stored_info() | changes)

    def record_failure(self, error: str) -> None:
        self._record_end(status="failed", error=error)

    def record_stop(self, signal: int) -> None:
        self._record_end(status="stopped", signal=int(signal))

    def read_config(self) -> Tree:
        """config.yaml, or if that is damaged, the config that the newest checkpoint holds."""
        document = self._stored_config()
        if (info := self._stored_info())["format"] < FORMAT:
            upgrade_config(document, self.stored_spaces, info.get("directory"))
        return document

    def refuse_cut_config(self, document: Tree) -> None:
        if _LAST_KEY not in document:
            raise ConfigError(
                f"{self._config_file} is cut short, and no checkpoint holds a copy. Restore it, or "
                "start the run again with the command in run.json."
            )

    def mend(self) -> None:
        """Write the files anew that were found damaged."""
        if self._info_file in self._recovered:
            self.update_info()
        if self._config_file in self._recovered:
            self.write_config(self.read_config())

    def write_config(self, document: Tree) -> None:
        write_atomically(self._config_file, dump_yaml(document).encode())

    def stored_spaces(self) -> Tree | None:
        manifest = self.checkpoints.find(with_replay=False)
        return self.checkpoints.load(manifest, "spaces")["spaces"] if manifest else None

    def check_usable(self, overwrite: bool) -> None:
        """Refuse, without touching anything, a folder that a new run cannot have."""
        self.lock.check_free()
        self._check_vacant(overwrite, ours=self.lock.file.exists())

    @contextlib.contextmanager
    def create(
        self,
        document: Tree,
        info: dict[str, Any],
        overwrite: bool,
        claim: Callable[[], None] = lambda: None,
    ) -> Iterator[None]:
        """Start a run here, and hold the folder. `claim` comes first, in case of a kill."""
        with self.hold():
            self._check_vacant(overwrite, ours=True)
            for path in (self.path / name for name in _CONTENTS if overwrite):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
            claim()
            self.write_config(document)
            self._write_info({"format": FORMAT, "status": "running", "steps": 0, **info})
            yield

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        with self.lock.hold():
            self.stop_file.unlink(missing_ok=True)
            self.pending_file.unlink(missing_ok=True)
            self.prune_file.unlink(missing_ok=True)
            yield

    def _record_end(self, **facts: Any) -> None:
        """The first cause stands, and a resume that has not begun changes nothing."""
        with contextlib.suppress(OSError, ConfigError):  # The disk may be full.
            if self._stored_info()["status"] == "running" and not self.pending_file.exists():
                self.update_info(**facts)

    def _stored_info(self) -> dict[str, Any]:
        try:
            info = json.loads(self._info_file.read_bytes())
            refuse_newer_format(info["format"], self.path)
            return {"status": "failed", **info}
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):  # The file is not to blame.
                raise
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise ConfigError(f"{self._info_file} cannot be read: {error.strerror}.") from None
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        return self._recovered_info()

    def _recovered_info(self) -> dict[str, Any]:
        if not self.holds_run():
            raise ConfigError(f"{self.path} is not a run folder: it has no run.json.")
        manifest = self.checkpoints.newest_manifest()
        if manifest is None and not self._config_file.is_file():
            raise ConfigError(f"{self._info_file} cannot be read: it is damaged.")
        if manifest and manifest.info:
            self._note_recovery(self._info_file)
            return manifest.info
        warn_once(f"{self._info_file} is damaged, and how the run was started is lost with it.")
        self.has_lost_info = True
        stored = {"format": manifest.format, "steps": manifest.steps} if manifest else {}
        afresh = {"format": FORMAT, "steps": 0, "id": secrets.token_hex(6), "started": 0.0}
        return afresh | {"status": "failed", "error": "its run.json was damaged."} | stored

    def _stored_config(self) -> Tree:
        """A file that is cut short may still be valid YAML, whose lost keys would get defaults."""
        try:
            document, failure = read_yaml(self._config_file), None
        except ConfigError as error:
            document, failure = {}, error
        if document.get(_LAST_KEY) == []:
            return document
        manifest = self.checkpoints.newest_manifest()
        if saved := manifest and self.checkpoints.config_of(manifest):
            whole = dump_yaml(saved)
            text = read_text(self._config_file) if _LAST_KEY in document else ""
            if whole.startswith(text) and whole.strip() != text.strip():
                self._note_recovery(self._config_file)
                return saved
        if failure:
            raise failure
        if manifest:
            self.refuse_cut_config(document)
        return document

    def _note_recovery(self, path: Path) -> None:
        self._recovered.add(path)
        warn_once(f"{path} is damaged. The newest checkpoint's copy is used.")

    def _write_info(self, info: dict[str, Any]) -> None:
        write_atomically(self._info_file, json.dumps(info, indent=2).encode() + b"\n")

    def _check_vacant(self, overwrite: bool, ours: bool) -> None:
        strangers = [name for name in _ESSENTIALS if not ours and (self.path / name).exists()]
        if not overwrite and (self.holds_run() or strangers):
            raise ConfigError(
                f"{self.path} already holds {'a run' if self.holds_run() else strangers[0]}. "
                "Use `drillbook resume` on it, choose another folder, or add overwrite=true.",
                "hydra.run.dir",
            )


def walk_to_runs(top: Path) -> Iterator[tuple[Path, list[str] | None]]:
    """Each folder from `top` down with its files' names, or with None if it is a run's."""
    visited = set()
    for name, subfolders, files in os.walk(top, followlinks=True):
        if (real := Path(name).resolve()) in visited:  # Links may form a loop.
            subfolders.clear()
            continue
        visited.add(real)
        is_run = {"run.json", "config.yaml"} <= set(files) or RunFolder(name).checkpoints.exist()
        subfolders[:] = [] if is_run else sorted(set(subfolders) - _NOT_RUNS)
        yield Path(name), None if is_run else sorted(files)
