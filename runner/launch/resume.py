"""Continues a stored run in place."""

import logging
from collections.abc import Sequence
from typing import Any

from ...algos.spaces import spaces_fit
from ...common.handover import has_factory
from ...common.processes import let_threads_spin
from ...contracts import ConfigError
from ..config.resumption import resumed_config
from ..config.scalars import plain
from ..config.schema import BUDGETS, RunConfig
from ..config.trees import flat
from ..config.yaml_files import Tree
from ..messages import say
from ..redaction import KNOWN_SECRETS, variables_in
from ..storage.checkpoints import Manifest
from ..storage.run_folder import RunFolder
from ..stored_policy import stored_spaces
from ..training.pending_resume import PendingResume
from ..training.preflight import Preflight
from ..training.progress import Progress
from ..user_code.factories import check_sendable
from ..user_code.identity import describe_identity
from .launcher import Result, launch
from .provenance import describe_start, package_versions
from .resume_history import changes_since, changes_the_score, differences, resumes_behind
from .world import World

log = logging.getLogger(__name__)

# What may be asked of a run that turns out to be finished: these say only where and how long.
_NOT_THE_EXPERIMENT = (*BUDGETS, "stop", "launcher", "device", "compile")


def resume_run(
    folder: RunFolder,
    overrides: Sequence[str],
    checkpoint: int | None,
    world: World,
    in_sweep: bool = False,
) -> Result:
    folder.read_info()  # Before the lock, which must not be left in a folder that holds no run.
    with folder.hold():
        info, stored = folder.read_info(), _whole_config(folder, overrides)
        config, document, notes = resumed_config(stored, overrides, world.size if world else None)
        manifest = folder.checkpoints.find(checkpoint)
        progress = _progress_at(folder, manifest)
        changed = differences(flat(stored), flat(plain(document)))
        if config.budget[0] in changed:
            _refuse_spent_budget(config, progress)
        reason = progress.reason_to_finish(config)
        if reason and info["status"] == "finished" and progress.steps == info["steps"]:
            _refuse_unused_changes(() if in_sweep else list(changed), reason)
            folder.mend()
            say(f"{folder.path} is finished, as {reason}. To train on, raise that limit.")
            return Result(folder.path)
        let_threads_spin(config.launcher.spin)  # The checks may import torch.
        if world is None:
            check_sendable(config)
        spaces = Preflight(joined=world is not None).check(config, from_start=manifest is None)
        if manifest and not spaces_fit(spaces, stored_spaces(folder, manifest)):
            raise ConfigError(
                f"the env's spaces are not the stored ones, but {spaces}.", "env.kwargs"
            )

        for note in notes:
            log.info(note)
        _warn_of_other_versions(info)
        entry = {
            "steps": progress.steps,
            **describe_start(["resume", str(folder.path), *overrides]),
            "identity": describe_identity(config, document, info.get("outputs", ())),
            "changed": changes_since(manifest, folder.checkpoints, info, stored, plain(document)),
        }
        _warn_of_other_factory(entry, info)
        facts, forgets_scores = _history_with(entry, info, manifest, progress)
        facts |= {"status": "running", "steps": progress.steps, "last_row": {}}
        facts |= {"signal": None, "reason": None, "error": None}
        facts["world_size"] = config.launcher.ranks
        # An automatic choice is kept, unless the key that governs it has changed.
        choices = {"device": "device", "compiled": "compile"}
        facts |= {name: None for name, key in choices.items() if key in changed}
        log.info("Resuming %s from step %d", folder.path, progress.steps)
        try:
            steps = manifest.steps if manifest else None
            PendingResume(document, steps, facts, forgets_scores).propose(folder)
            return launch(folder, config.launcher, world)
        finally:
            folder.pending_file.unlink(missing_ok=True)


def _whole_config(folder: RunFolder, overrides: Sequence[str]) -> Tree:
    stored = folder.read_config()
    folder.refuse_cut_config(stored)
    KNOWN_SECRETS.names |= variables_in(stored, overrides)
    document: Tree = plain(resumed_config(stored, (), None)[1])
    return document


def _history_with(
    entry: dict[str, Any], info: dict[str, Any], manifest: Manifest | None, progress: Progress
) -> tuple[dict[str, Any], bool]:
    """What run.json is to say of the past, and whether the evaluations so far cease to count."""
    if manifest is None:
        return {"identity": entry["identity"], "resumes": [entry], "kept_checkpoints": []}, False
    earlier = resumes_behind(manifest, info)
    forgets = progress.best_steps is not None and changes_the_score(entry, [info, *earlier][-1])
    kept = {steps for steps in info.get("kept_checkpoints", ()) if steps <= manifest.steps}
    ends = (info, manifest.info or info)
    if any((each["status"], each["steps"]) == ("finished", manifest.steps) for each in ends):
        kept.add(manifest.steps)
    if forgets:
        kept.add(progress.best_steps)
        log.info(
            "The env or its evaluation has changed, so the best is found anew. The one so far "
            "stays, as --checkpoint %d.",
            progress.best_steps,
        )
    return {"resumes": [*earlier, entry], "kept_checkpoints": sorted(kept)}, forgets


def _refuse_unused_changes(keys: Sequence[str], reason: str) -> None:
    for key in keys:
        if key.partition(".")[0] not in _NOT_THE_EXPERIMENT:
            raise ConfigError(
                f"it would have no effect, because the run is finished, as {reason}. Raise that "
                "limit too, or go back with --checkpoint.",
                key,
            )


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


def _warn_of_other_factory(entry: dict[str, Any], info: dict[str, Any]) -> None:
    before = [info, *info.get("resumes", [])][-1].get("identity")
    if has_factory() and before and before["env_code"] != entry["identity"]["env_code"]:
        log.warning("This factory has other code or values than the one the run was trained on.")


def _warn_of_other_versions(info: dict[str, Any]) -> None:
    before, now = info.get("packages", {}), package_versions()
    changes = [
        f"{name} {version} → {now.get(name, 'none')}"
        for name, version in before.items()
        if now.get(name) != version
    ]
    if changes:
        log.warning("Other package versions may give other results: %s.", ", ".join(changes))
