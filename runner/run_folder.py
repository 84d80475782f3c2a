"""A run's folder: its lock, its config and its run.json."""

import contextlib
import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from omegaconf import OmegaConf

from ..contracts import ConfigError
from .atomic import write_atomically
from .checkpoints import FORMAT, Checkpoints, refuse_newer_format
from .config.yaml_files import Tree, read_yaml

_CONTENTS = (
    *("run.json", "config.yaml", "metrics.jsonl", "monitor.csv"),
    *("checkpoints", "superseded", "tensorboard", "wandb", "policy.onnx"),
)


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.checkpoints = Checkpoints(self.path / "checkpoints")
        self.metrics_file = self.path / "metrics.jsonl"
        self.monitor_file = self.path / "monitor.csv"
        # How a parent asks its ranks to stop. It holds the signal's number.
        self.stop_file = self.path / ".stop"
        self._info_file = self.path / "run.json"
        self._config_file = self.path / "config.yaml"
        self._lock_file = self.path / ".lock"

    def holds_run(self) -> bool:
        return self._info_file.exists()

    def read_info(self) -> dict[str, Any]:
        """run.json. A run that is marked as running and that no process holds has failed."""
        held = self.is_held()
        info = self._stored_info()
        return info | {"status": "failed"} if info["status"] == "running" and not held else info

    def update_info(self, **changes: Any) -> None:
        self._write_info(self._stored_info() | changes)

    def read_config(self) -> Tree:
        return read_yaml(self._config_file)

    def write_config(self, document: Tree) -> None:
        write_atomically(self._config_file, OmegaConf.to_yaml(document).encode())

    def check_usable(self, overwrite: bool) -> None:
        """Refuse, without touching anything, a folder that a new run cannot have."""
        existing = next(each for each in (self.path, *self.path.parents) if os.path.lexists(each))
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise self._unwritable(f"{existing} is not a writable folder")
        self._check_vacant(overwrite, ours=self._lock_file.exists())
        if self.is_held():
            raise self._in_use()

    @contextlib.contextmanager
    def create(self, document: Tree, info: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Start a run here, and hold the folder."""
        with self.hold():
            self._check_vacant(overwrite, ours=True)
            for path in (self.path / name for name in _CONTENTS if overwrite):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
            self.write_config(document)
            self._write_info({"format": FORMAT, "status": "running", "steps": 0, **info})
            yield

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        """Keep every other job out. The kernel lets go when the process ends, however it does."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = self._lock_file.open("a+")
        except OSError as error:
            raise self._unwritable(str(error.strerror)) from None
        with lock:
            # A reader's glance at the lock takes a moment, and must not count as a holder.
            if not any(_try_lock(lock, pause=0.05) for _ in range(5)):
                raise self._in_use()
            fcntl.flock(lock, fcntl.LOCK_SH)  # Shared from here on, for our own rank 0.
            self.stop_file.unlink(missing_ok=True)
            yield

    @contextlib.contextmanager
    def share(self) -> Iterator[None]:
        """Rank 0's hold, which lasts even if its parent dies first."""
        with self._lock_file.open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def is_held(self) -> bool:
        # NFS grants this kind of lock only on a file that is open for writing.
        mode = "r+" if os.access(self._lock_file, os.W_OK) else "r"
        with contextlib.suppress(OSError), self._lock_file.open(mode) as lock:
            return not _try_lock(lock)
        return False

    def _stored_info(self) -> dict[str, Any]:
        try:
            info = json.loads(self._info_file.read_bytes())
            refuse_newer_format(info["format"], self.path)
            return {"status": "failed", **info}
        except (FileNotFoundError, NotADirectoryError):
            raise ConfigError(f"{self.path} is not a run folder: it has no run.json.") from None
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise ConfigError(f"{self._info_file} cannot be read: {error}") from None

    def _write_info(self, info: dict[str, Any]) -> None:
        write_atomically(self._info_file, json.dumps(info, indent=2).encode() + b"\n")

    def _check_vacant(self, overwrite: bool, ours: bool) -> None:
        strangers = [name for name in _CONTENTS[:5] if not ours and (self.path / name).exists()]
        if not overwrite and (self.holds_run() or strangers):
            raise ConfigError(
                f"{self.path} already holds {'a run' if self.holds_run() else strangers[0]}. "
                "Use `drillbook resume` on it, choose another folder, or add overwrite=true.",
                "hydra.run.dir",
            )

    def _in_use(self) -> ConfigError:
        return ConfigError(
            f"{self.path} is in use by a job that is still running. Stop that first."
        )

    def _unwritable(self, cause: str) -> ConfigError:
        return ConfigError(
            f"cannot write to {self.path}: {cause}. Choose another.", "hydra.run.dir"
        )


def _try_lock(file: IO[str], pause: float = 0) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        time.sleep(pause)
        return False
    return True
