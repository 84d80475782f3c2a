"""Starts a new run."""

import logging
from collections.abc import Sequence
from functools import partial

from ...common.processes import let_threads_spin
from ...contracts import ConfigError
from ..config.schema import RunConfig
from ..config.yaml_files import Tree
from ..planning.jobs import Job
from ..redaction import KNOWN_SECRETS
from ..storage.run_folder import RunFolder
from ..storage.sweep_folder import SweepFolder
from ..training.preflight import Preflight
from ..user_code.factories import check_sendable
from ..user_code.identity import describe_identity
from ..user_code.trust import claim_config
from .launcher import Result, launch
from .provenance import describe_start
from .world import World

log = logging.getLogger(__name__)


def start_job(job: Job, arguments: Sequence[str], world: World) -> Result:
    folder = RunFolder(job.folder)
    if SweepFolder(job.folder).holds_sweep():
        raise ConfigError(f"{folder.path} holds a sweep. Choose another.", "hydra.run.dir")
    folder.check_usable(job.config.overwrite)
    let_threads_spin(job.config.launcher.spin)  # The checks may import torch.
    if world is None:
        check_sendable(job.config)
    Preflight(joined=world is not None).check(job.config)
    return start_run(folder, job.config, job.document, job.notes, arguments, world)


def start_run(
    folder: RunFolder,
    config: RunConfig,
    document: Tree,
    notes: Sequence[str],
    arguments: Sequence[str],
    world: World,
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
