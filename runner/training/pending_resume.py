"""A resume that has been accepted. The run's files change only once its state has been restored."""

import contextlib
import json
import logging
import os
import shutil
from dataclasses import dataclass
from typing import Any

from ...contracts import State
from ..config.scalars import plain
from ..config.yaml_files import Tree
from ..storage.atomic import next_superseded, write_atomically
from ..storage.checkpoints import FORMAT
from ..storage.encoding import decode, encode
from ..storage.run_folder import RunFolder
from ..user_code.trust import claim_config

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PendingResume:
    document: Tree
    # The checkpoint's steps, or None to start afresh.
    checkpoint: int | None
    # What changes in run.json.
    info: dict[str, Any]
    # Whether the evaluations so far were of another env, or by other rules.
    forgets_scores: bool

    def propose(self, folder: RunFolder) -> None:
        """Leave it for rank 0, which may be another process."""
        stored = encode(plain(vars(self)), folder.checkpoints.store)
        write_atomically(folder.pending_file, json.dumps(stored).encode())

    @classmethod
    def proposed(cls, folder: RunFolder) -> "PendingResume | None":
        if not folder.pending_file.exists():
            return None
        stored = json.loads(folder.pending_file.read_bytes())
        return cls(**decode(stored, folder.checkpoints.fetch))

    def state(self, folder: RunFolder) -> State:
        """The checkpoint's, or an empty one."""
        manifest = None if self.checkpoint is None else folder.checkpoints.find(self.checkpoint)
        state = folder.checkpoints.load(manifest, config=folder.read_config()) if manifest else {}
        if self.forgets_scores:
            scores = ("eval_return", "score", "best_score", "best_final_score", "best_steps")
            state["progress"] |= dict.fromkeys(scores)
            state["progress"]["evaluations_since_best"] = 0
            state["callbacks"].pop("evaluation", None)
        return state

    def commit(self, folder: RunFolder) -> None:
        _set_aside(folder, self.checkpoint or 0)
        claim_config(folder, self.document, folder.read_info().get("directory"))
        folder.update_info(**self.info)
        folder.write_config(self.document)
        folder.update_info(format=FORMAT)
        folder.pending_file.unlink()


def _set_aside(folder: RunFolder, steps: int) -> None:
    """Later checkpoints go to a side folder: a copy of the run, which opens like any other."""
    later = [each for each in folder.checkpoints.steps() if each > steps]
    if not later:
        return
    aside = next_superseded(folder.path)
    skipped = shutil.ignore_patterns("superseded", "wandb", "tensorboard", "checkpoints", ".*")
    shutil.copytree(folder.path, aside, symlinks=True, ignore=skipped)
    # By itself, because it may be a link to another disk.
    shutil.copytree(
        folder.checkpoints.path,
        aside / folder.checkpoints.path.name,
        symlinks=True,
        ignore=shutil.ignore_patterns(".*"),
        copy_function=_link_or_copy,
    )
    for each in reversed(later):
        folder.checkpoints.manifest_file(each).unlink()
    folder.checkpoints.remove_unnamed_chunks()
    log.info("What came after step %d is kept in %s", steps, aside)


def _link_or_copy(source: str, target: str) -> None:
    """A checkpoint's files never change, so a second name spares copying a replay buffer."""
    with contextlib.suppress(OSError):  # Some file systems have no links.
        os.link(source, target)
        return
    shutil.copy2(source, target)
