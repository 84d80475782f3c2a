"""Continues a stored run in place."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..algos.spaces import spaces_fit
from ..contracts import ConfigError
from ..envs.processes import let_threads_spin
from .checkpoints import FORMAT, Manifest
from .config.resumption import resumed_config
from .config.schema import RunConfig
from .launch.launcher import Result, launch
from .preflight import Preflight
from .progress import Progress
from .provenance import describe_start, package_versions
from .reporters.files import rewind_logs
from .run_folder import RunFolder
from .stored import stored_spaces

if TYPE_CHECKING:
    from .launch.mpi_ranks import MpiRanks

log = logging.getLogger(__name__)


def resume_run(
    folder: RunFolder, overrides: Sequence[str], checkpoint: int | None, world: MpiRanks | None
) -> Result:
    folder.read_info()  # Before the lock, which must not be left in a folder that holds no run.
    with folder.hold():
        info, stored = folder.read_info(), folder.read_config()
        config, document, notes = resumed_config(stored, overrides, world.size if world else None)
        manifest = folder.checkpoints.find(checkpoint)
        progress = _progress_at(folder, manifest)
        changed = {key for key, value in document.items() if value != stored.get(key)}
        if config.budget[0] in changed:
            _refuse_spent_budget(config, progress)
        reason = progress.reason_to_finish(config)
        if reason and info["status"] == "finished" and progress.steps == info["steps"]:
            print(f"{folder.path} is finished, as {reason}. To train on, raise that limit.")
            return Result(folder.path)
        let_threads_spin(config.launcher.spin)  # The checks may import torch.
        spaces = Preflight(joined=world is not None).check(config, from_start=manifest is None)
        if manifest and not spaces_fit(spaces, stored_spaces(folder, manifest)):
            raise ConfigError(
                f"the env's spaces are not the stored ones, but {spaces}.", "env.kwargs"
            )

        for note in notes:
            log.info(note)
        _warn_of_other_versions(info)
        start = describe_start(["resume", str(folder.path), *overrides])
        resumes = [*info.get("resumes", []), {"steps": progress.steps, **start}]
        # An automatic choice is kept, unless the key that governs it has changed.
        choices = {"device": "device", "compiled": "compile"}
        forgotten = {name: None for name, key in choices.items() if key in changed}
        _set_aside(folder, progress.steps)
        folder.update_info(
            status="running",
            signal=None,
            steps=progress.steps,
            world_size=config.launcher.ranks,
            ranks=[],
            resumes=resumes,
            **forgotten,
        )
        rewind_logs(folder, progress.steps, progress.episodes)
        folder.write_config(document)
        folder.update_info(format=FORMAT)
        log.info("Resuming %s from step %d", folder.path, progress.steps)
        return launch(folder, config.launcher, world)


def _progress_at(folder: RunFolder, manifest: Manifest | None) -> Progress:
    if manifest is None:
        return Progress()
    return Progress.from_state(folder.checkpoints.load(manifest, "progress")["progress"])


def _refuse_spent_budget(config: RunConfig, progress: Progress) -> None:
    unit, amount = config.budget
    if amount < (used := getattr(progress, unit)):
        raise ConfigError(
            f"the run is already at {used:.0f}. Give more, or go back with --checkpoint.", unit
        )


def _warn_of_other_versions(info: dict[str, Any]) -> None:
    before, now = info.get("packages", {}), package_versions()
    changes = [
        f"{name} {version} → {now.get(name, 'none')}"
        for name, version in before.items()
        if now.get(name) != version
    ]
    if changes:
        log.warning("Other package versions may give other results: %s.", ", ".join(changes))


def _set_aside(folder: RunFolder, steps: int) -> None:
    """Later checkpoints go to a side folder: a copy of the run, which opens like any other."""
    later = [each for each in folder.checkpoints.steps() if each > steps]
    if not later:
        return
    paths = (folder.path / "superseded" / str(number) for number in itertools.count(1))
    aside = next(path for path in paths if not path.exists())
    skipped = shutil.ignore_patterns("superseded", "wandb", "tensorboard", ".*")
    shutil.copytree(folder.path, aside, ignore=skipped, copy_function=_link_or_copy)
    for each in reversed(later):
        folder.checkpoints.manifest_file(each).unlink()
    folder.checkpoints.remove_unnamed_chunks()
    log.info("What came after step %d is kept in %s", steps, aside)


def _link_or_copy(source: str, target: str) -> None:
    """A chunk never changes, so a second name for it spares copying a whole replay buffer."""
    if Path(source).parent.name == "chunks":
        with contextlib.suppress(OSError):  # Some file systems have no links.
            os.link(source, target)
            return
    shutil.copy2(source, target)
