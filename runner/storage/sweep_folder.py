"""A sweep's folder: its lock and its sweep.json."""

import contextlib
import dataclasses
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from ...contracts import ConfigError
from ..config.sweep_schema import SearchConfig
from ..config.yaml_files import Tree
from ..messages import warn_once
from .atomic import write_atomically
from .checkpoints import FORMAT, refuse_newer_format
from .lock import FolderLock
from .run_folder import RunFolder
from .upgrade.sweeps import upgrade_record

_DAMAGE = (OSError, ValueError, TypeError, KeyError)


@dataclass(frozen=True)
class StoredJob:
    # Within the sweep's folder, which can therefore be moved.
    folder: str
    label: str
    # As config.yaml will hold it. Once the job has started, that file counts.
    config: Tree
    notes: tuple[str, ...] = ()
    trial: int | None = None
    # What the search proposed for that trial.
    proposal: dict[str, str | int | float] | None = None

    def __post_init__(self) -> None:
        path = Path(self.folder)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ConfigError(
                f"{self.folder} is not a folder inside the sweep's.", "hydra.sweep.subdir"
            )


@dataclass(frozen=True)
class StoredSearch:
    config: SearchConfig
    # A trial is this tree with its values set, once for each seed.
    tree: Tree
    seeds: list[int]
    # The choice in each config group.
    groups: dict[str, str]


@dataclass
class Record:
    """What sweep.json holds. Values from environment variables stay references."""

    arguments: list[str]
    directory: str
    cores: int | None
    # The keys of `hydra.launcher`, if submitit places the jobs.
    submitit: Tree | None
    search: StoredSearch | None = None
    # Those of every `resume` so far. They hold for all jobs.
    overrides: list[str] = field(default_factory=list)
    jobs: list[StoredJob] = field(default_factory=list)


class SweepFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.lock = FolderLock(self.path, "hydra.sweep.dir")
        self.study_file = self.path / "study.jsonl"
        self.best_file = self.path / "best.yaml"
        self._record_file = self.path / "sweep.json"
        self._spare_file = self.path / ".sweep.json.spare"

    def holds_sweep(self) -> bool:
        return os.path.lexists(self._record_file) or self._spare_file.exists()

    def run_of(self, job: StoredJob) -> RunFolder:
        return RunFolder(self.path / job.folder)

    def log_of(self, job: StoredJob) -> Path:
        return self.path / job.folder / "output.log"

    def read(self) -> Record:
        try:
            return self._read(self._record_file)
        except _DAMAGE as error:
            cause = str(error).splitlines()[0]
        with contextlib.suppress(*_DAMAGE):
            record = self._read(self._spare_file)
            warn_once(f"{self._record_file} is damaged. Its spare copy is used.")
            return record
        raise ConfigError(
            f"{self._record_file} cannot be read: {cause}. Each job's folder resumes by itself."
        )

    def write(self, record: Record) -> None:
        stored = {"format": FORMAT, **dataclasses.asdict(record)}
        for path in (self._record_file, self._spare_file):
            write_atomically(path, json.dumps(stored, indent=2).encode() + b"\n")

    def check_vacant(self, overwrite: bool) -> None:
        if RunFolder(self.path).holds_run():
            raise ConfigError(f"{self.path} holds a single run. Choose another.", "hydra.sweep.dir")
        if self.holds_sweep() and not overwrite:
            raise ConfigError(
                f"{self.path} already holds a sweep. Use `drillbook resume` on it, choose another "
                "folder, or add overwrite=true.",
                "hydra.sweep.dir",
            )

    def clear(self, coming: Sequence[StoredJob]) -> None:
        """Delete the runs that are here, so that none is taken for a job of the new sweep."""
        jobs = [*(self.read().jobs if self.holds_sweep() else ()), *coming]
        runs = [self.run_of(job) for job in jobs]
        for run in runs:
            run.lock.refuse_if_held()
        for run in runs:
            if run.holds_run():
                shutil.rmtree(run.path)
        self.study_file.unlink(missing_ok=True)
        self.best_file.unlink(missing_ok=True)
        (self.path / "code.json").unlink(missing_ok=True)

    def _read(self, path: Path) -> Record:
        stored = json.loads(path.read_bytes())
        refuse_newer_format(stored["format"], self.path)
        if stored["format"] < FORMAT:
            upgrade_record(stored, lambda folder: RunFolder(self.path / folder).stored_spaces())
        return TypeAdapter(Record).validate_python(stored)
