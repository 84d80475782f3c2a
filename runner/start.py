"""Starts the jobs of a plan."""

from __future__ import annotations

import logging
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .config.jobs import Job, Plan
from .launch.launcher import Result, launch
from .messages import describe_failure
from .preflight import Preflight
from .provenance import describe_start
from .run_folder import RunFolder

if TYPE_CHECKING:
    from .launch.mpi_ranks import MpiRanks

log = logging.getLogger(__name__)


def start_plan(plan: Plan, arguments: Sequence[str], world: MpiRanks | None) -> Result:
    """Every job is checked before the first starts."""
    preflight = Preflight(joined=world is not None)
    for job in plan.jobs:
        RunFolder(job.folder).check_usable(job.config.overwrite)
        preflight.check(job.config)
    if plan.sweep_folder is None:
        return start_job(plan.jobs[0], arguments, world)

    status = 0
    for number, job in enumerate(plan.jobs):
        log.info("Job %d of %d: %s", number + 1, len(plan.jobs), job.label)
        try:
            if stopped := start_job(job, arguments, world).exit_status:
                return Result(plan.sweep_folder.absolute(), stopped)
        except Exception as error:
            print(
                f"Job {number + 1} ({job.label}) failed: {describe_failure(error)}", file=sys.stderr
            )
            status = 1
    return Result(plan.sweep_folder.absolute(), status)


def start_job(job: Job, arguments: Sequence[str], world: MpiRanks | None) -> Result:
    folder, config = RunFolder(job.folder), job.config
    info = {"world_size": config.launcher.ranks, "notes": job.notes, **describe_start(arguments)}
    with folder.create(job.document, info, config.overwrite):
        for note in job.notes:
            log.info(note)
        log.info("Training %s on %s in %s", config.algo.name, config.env.label, folder.path)
        return launch(folder, config.launcher, world)
