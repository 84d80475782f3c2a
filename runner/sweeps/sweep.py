"""Starts a sweep, or continues a stored one."""

import contextlib
import functools
import importlib.util
import logging
import shutil
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...common.imports import missing_extra
from ...common.processes import forgiving_output
from ...contracts import ConfigError
from ..config.sweep_schema import SearchConfig
from ..config.trees import leaves, without
from ..launch.closing import resume_command
from ..launch.launcher import Result
from ..launch.world import World
from ..messages import say
from ..planning.hydra_keys import submitit_launcher
from ..planning.jobs import Job, Plan
from ..redaction import KNOWN_SECRETS, variables_in
from ..storage.sweep_folder import Record, StoredJob, StoredSearch, SweepFolder
from ..user_code.trust import claim_sweep
from .job import Task
from .placement import Placement, Processes, RefusedError
from .resume_overrides import apply_resume_overrides
from .scheduler import Scheduler
from .slurm_queue import refuse_if_queued
from .stored_jobs import check_tasks, unfinished, with_wandb_group

log = logging.getLogger(__name__)


def start_sweep(plan: Plan, arguments: Sequence[str], world: World) -> Result:
    """Every job is checked before anything is written."""
    assert plan.sweep and plan.sweep_folder
    sweep, first = SweepFolder(plan.sweep_folder), plan.jobs[0]
    overwrite = first.config.overwrite
    record = Record(
        list(arguments),
        str(Path.cwd()),
        plan.sweep.cores,
        submitit_launcher(first.composition.hydra),
    )
    tasks = [Task(n, _stored(job, plan, sweep), job.config) for n, job in enumerate(plan.jobs)]
    if plan.sweep.search:
        record.search = _stored_search(plan.sweep.search, plan.jobs)
    else:
        record.jobs = [task.job for task in tasks]
    _check_folders(sweep, record, overwrite)
    placement = _checked_placement(sweep, record, tasks, world)

    with _removed_if_refused(sweep), sweep.lock.hold():
        sweep.check_vacant(overwrite)
        if overwrite:
            sweep.clear(record.jobs)
        claim_sweep(sweep, record)
        sweep.write(record)
        for note in dict.fromkeys(note for job in record.jobs for note in job.notes):
            log.info(note)
        return _run(sweep, record, tasks, placement, world)


def resume_sweep(sweep: SweepFolder, overrides: Sequence[str], world: World) -> Result:
    world_size = world.size if world else None
    with sweep.lock.hold():
        record = sweep.read()
        refuse_if_queued(sweep)
        KNOWN_SECRETS.names |= variables_in(record, overrides)
        apply_resume_overrides(record, overrides, world_size)
        tasks = unfinished(sweep, record, range(len(record.jobs)), world_size)
        placement = _checked_placement(sweep, record, tasks, world)
        claim_sweep(sweep, record)
        sweep.write(record)
        return _run(sweep, record, tasks, placement, world)


@contextlib.contextmanager
def _removed_if_refused(sweep: SweepFolder) -> Iterator[None]:
    """So that the corrected command finds the folder free."""
    is_new = not sweep.path.exists()
    try:
        yield
    except RefusedError as error:
        if is_new:
            shutil.rmtree(sweep.path)
        else:
            error.add_note(f"Give other values to: {resume_command(sweep.path)}")
        raise


def _run(
    sweep: SweepFolder,
    record: Record,
    tasks: Sequence[Task],
    placement: Placement,
    world: World,
) -> Result:
    scheduler, search = Scheduler(sweep, record, placement, world), None
    with forgiving_output(), scheduler.listening():
        say(f"Sweep: {sweep.path}")
        if record.search:
            from .search import Search

            search = Search(sweep, record, record.search, world.size if world else None)
            search.run(scheduler)
        else:
            scheduler.run(tasks)
        scheduler.display.show_table(record.jobs)
        search_went_well = search is None or (search.report_best() and not search.has_failures)

    ends, stopped_by = set(scheduler.display.ends.values()), scheduler.stop.signal
    if stopped_by:
        say(f"Stopped by {signal.Signals(stopped_by).name} and saved.")
    if stopped_by or "stopped" in ends or ("failed" in ends and not search):
        say(f"Continue with: {resume_command(sweep.path)}")
    else:
        say(f"Sweep: {sweep.path}")
    if stopped_by:
        return Result(sweep.path, 128 + stopped_by)
    return Result(sweep.path, 0 if search_went_well and ends <= {"finished"} else 1)


def _stored(job: Job, plan: Plan, sweep: SweepFolder) -> StoredJob:
    assert plan.sweep_folder
    is_inside = job.folder.is_relative_to(plan.sweep_folder)
    folder = job.folder.relative_to(plan.sweep_folder) if is_inside else job.folder.absolute()
    document = with_wandb_group(job.document, sweep, job.setting)
    return StoredJob(
        str(folder), job.label, document, tuple(map(KNOWN_SECRETS.redacted, job.notes))
    )


def _stored_search(config: SearchConfig, corners: Sequence[Job]) -> StoredSearch:
    first = corners[0]
    tree, chosen = first.composition.tree, first.composition.hydra["runtime"]["choices"]
    # A general setting that gives way to one value of the space does so in every trial.
    shared = set(leaves(tree)).intersection(*(leaves(job.composition.tree) for job in corners))
    tree = functools.reduce(without, leaves(tree).keys() - shared, tree)
    launcher = tree.get("launcher", {}) | {"threads": first.config.launcher.threads}
    seeds = list(dict.fromkeys(job.config.seed for job in corners))
    groups = {group: chosen[group] for group in ("algo", "env", "launcher")}
    return StoredSearch(config, tree | {"launcher": launcher}, seeds, groups)


def _check_folders(sweep: SweepFolder, record: Record, overwrite: bool) -> None:
    sweep.check_vacant(overwrite)
    sweep.lock.check_free()
    refuse_if_queued(sweep)
    try:
        for job in record.jobs:
            sweep.run_of(job).check_usable(overwrite)
    except ConfigError as error:
        raise ConfigError(str(error).replace("hydra.run.dir", "hydra.sweep.dir", 1)) from None


def _checked_placement(
    sweep: SweepFolder, record: Record, tasks: Sequence[Task], world: World
) -> Placement:
    if record.search and not importlib.util.find_spec("optuna"):
        raise missing_extra("optuna", "sweep.search")
    check_tasks(sweep, record, tasks, joined=world is not None)
    if record.submitit is None:
        return Processes(sweep)
    if world:
        raise ConfigError("it starts the jobs itself. Run it without mpiexec.", "hydra/launcher")
    try:
        from .cluster import Submitit
        from .slurm import Slurm
    except ModuleNotFoundError:
        raise missing_extra("slurm", "hydra/launcher") from None
    submitit = (Slurm if record.submitit["cluster"] == "slurm" else Submitit)(
        sweep, record.submitit
    )
    submitit.check(tasks)
    return submitit
