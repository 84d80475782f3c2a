"""A run's folder: its config and its run.json."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from ..contracts import ConfigError
from .atomic import write_atomically
from .checkpoints import FORMAT, Checkpoints, refuse_newer_format
from .config.yaml_files import Tree, read_yaml
from .folder_lock import FolderLock
from .upgrade import upgrade_config

# A new run would write over these, whoever left them.
_ESSENTIALS = ("run.json", "config.yaml", "metrics.jsonl", "monitor.csv", "checkpoints")
_CONTENTS = (*_ESSENTIALS, "superseded", "tensorboard", "wandb", "policy.onnx")
_NOT_RUNS = {"superseded", "wandb"}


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
        self.lock = FolderLock(self.path, "hydra.run.dir")

    def holds_run(self) -> bool:
        return self._info_file.exists()

    def read_info(self) -> dict[str, Any]:
        """run.json. A run that is marked as running and that no process holds has failed."""
        held = self.lock.is_held()
        info = self._stored_info()
        return info | {"status": "failed"} if info["status"] == "running" and not held else info

    def update_info(self, **changes: Any) -> None:
        self._write_info(self._stored_info() | changes)

    def read_config(self) -> Tree:
        document = read_yaml(self._config_file)
        if self._stored_info()["format"] < FORMAT:
            upgrade_config(document, self._stored_spaces)
        return document

    def write_config(self, document: Tree) -> None:
        write_atomically(self._config_file, OmegaConf.to_yaml(document).encode())

    def check_usable(self, overwrite: bool) -> None:
        """Refuse, without touching anything, a folder that a new run cannot have."""
        self.lock.check_free()
        self._check_vacant(overwrite, ours=self.lock.file.exists())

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
        with self.lock.hold():
            self.stop_file.unlink(missing_ok=True)
            yield

    def _stored_info(self) -> dict[str, Any]:
        try:
            info = json.loads(self._info_file.read_bytes())
            refuse_newer_format(info["format"], self.path)
            return {"status": "failed", **info}
        except (FileNotFoundError, NotADirectoryError):
            raise ConfigError(f"{self.path} is not a run folder: it has no run.json.") from None
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise ConfigError(f"{self._info_file} cannot be read: {error}") from None

    def _stored_spaces(self) -> Tree | None:
        manifest = self.checkpoints.find(with_rings=False)
        return self.checkpoints.load(manifest, "spaces")["spaces"] if manifest else None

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
        is_run = {"run.json", "config.yaml"} <= set(files)
        subfolders[:] = [] if is_run else sorted(set(subfolders) - _NOT_RUNS)
        yield Path(name), None if is_run else sorted(files)
