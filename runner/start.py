"""Starts what a plan holds: one run, or a sweep."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.processes import let_threads_spin
from ..contracts import ConfigError
from .config.jobs import Plan
from .config.schema import RunConfig
from .config.yaml_files import Tree
from .identity import describe_identity
from .launch.launcher import Result, launch
from .preflight import Preflight
from .provenance import describe_start
from .redaction import KNOWN_SECRETS, variables_in
from .run_folder import RunFolder
from .sweeps.folder import SweepFolder
from .trust import claim_config

if TYPE_CHECKING:
    from .launch.mpi_ranks import MpiRanks

log = logging.getLogger(__name__)


def start_plan(plan: Plan, arguments: Sequence[str], world: MpiRanks | None) -> Result:
    KNOWN_SECRETS.names |= variables_in(*(job.document for job in plan.jobs))
    _refuse_overwriting_the_source(plan)
    if plan.sweep:
        from .sweeps.sweep import start_sweep

        return start_sweep(plan, arguments, world)
    (job,) = plan.jobs
    folder = RunFolder(job.folder)
    if SweepFolder(job.folder).holds_sweep():
        raise ConfigError(f"{folder.path} holds a sweep. Choose another.", "hydra.run.dir")
    folder.check_usable(job.config.overwrite)
    let_threads_spin(job.config.launcher.spin)  # The checks may import torch.
    Preflight(joined=world is not None).check(job.config)
    return start_run(folder, job.config, job.document, job.notes, arguments, world)


def _refuse_overwriting_the_source(plan: Plan) -> None:
    target = (plan.sweep_folder or plan.jobs[0].folder).resolve()
    for config in (job.config for job in plan.jobs):
        source = config.init_from
        if config.overwrite and source and Path(source).resolve().is_relative_to(target):
            raise ConfigError(
                f"overwrite=true would delete {source} before it is read. Train in another folder.",
                "init_from",
            )


def start_run(
    folder: RunFolder,
    config: RunConfig,
    document: Tree,
    notes: Sequence[str],
    arguments: Sequence[str],
    world: MpiRanks | None,
) -> Result:
    notes = [KNOWN_SECRETS.redacted(note) for note in notes]
    info = {"world_size": config.launcher.ranks, "notes": notes, **describe_start(arguments)}
    info["identity"] = describe_identity(config, document)
    claim = partial(claim_config, folder, document, info["directory"])
    with folder.create(document, info, config.overwrite, claim):
        for note in notes:
            log.info(note)
        log.info("Training %s on %s in %s", config.algo.name, config.env.label, folder.path)
        return launch(folder, config.launcher, world)
