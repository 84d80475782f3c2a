"""Stores the jobs of a sweep, and finds those among them that have work left."""

import hashlib
import os
from collections.abc import Iterable

from ...contracts import ConfigError
from ..config.resumption import resumed_config
from ..config.schema import BUDGETS
from ..config.yaml_files import Tree
from ..redaction import KNOWN_SECRETS, variables_in
from ..storage.sweep_folder import Record, SweepFolder
from ..training.preflight import Preflight
from .job import Task

_LONGEST_WANDB_GROUP = 128


def with_wandb_group(document: Tree, sweep: SweepFolder, setting: str) -> Tree:
    """Seeds of one setting share a group, unless the user has chosen one."""
    if os.environ.get("WANDB_RUN_GROUP"):
        return document
    group = f"{sweep.path.name} {setting}".strip()
    if len(group) > _LONGEST_WANDB_GROUP or "${" in group:
        digest = hashlib.blake2b(group.encode(), digest_size=4).hexdigest()
        group = f"{group.partition('${')[0][: _LONGEST_WANDB_GROUP - 9]} {digest}"
    return document | {"wandb": document["wandb"] | {"group": document["wandb"]["group"] or group}}


def unfinished(
    sweep: SweepFolder, record: Record, numbers: Iterable[int], world_size: int | None
) -> list[Task]:
    """Raises if the sweep's overrides cannot apply to one of these jobs."""
    tasks = []
    for number in numbers:
        job = record.jobs[number]
        run = sweep.run_of(job)
        run.lock.refuse_if_held()
        info, stored = (run.read_info(), run.read_config()) if run.holds_run() else ({}, job.config)
        KNOWN_SECRETS.names |= variables_in(stored)
        config, document, _ = resumed_config(stored, record.overrides, world_size)
        # A finished job may have gone past its own budget.
        is_new = config.steps != stored.get("steps")
        if config.steps and is_new and config.steps < info.get("steps", 0):
            raise ConfigError(f"job {number} is already at {info['steps']}. Give more.", "steps")
        has_new_limit = any(document[key] != stored.get(key) for key in (*BUDGETS, "stop"))
        if info.get("status") != "finished" or has_new_limit:
            tasks.append(Task(number, job, config))
    return tasks


def check_tasks(sweep: SweepFolder, record: Record, tasks: Iterable[Task], joined: bool) -> None:
    on_other_machines = record.submitit is not None and record.submitit["cluster"] == "slurm"
    preflight = Preflight(joined, on_other_machines)
    for task in tasks:
        try:
            preflight.check(task.config, from_start=not sweep.run_of(task.job).holds_run())
        except ConfigError as error:
            error.add_note(f"This is in the job with {task.job.label or 'no overrides'}.")
            raise
