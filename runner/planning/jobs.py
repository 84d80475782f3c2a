"""Expands a command into its list of validated jobs."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.allocation import available_cores
from ...contracts import ConfigError
from ..config.compose import COMMAND_LINE, Composer, Composition
from ..config.fitting import fit, refuse_second_budget
from ..config.overrides import override_line, parse_overrides, refuse_sweeps, swept_lines
from ..config.scalars import plain
from ..config.schema import RunConfig
from ..config.sweep_schema import Interval, SearchConfig, SweepConfig
from ..config.trees import flat
from ..config.validation import to_document
from ..config.yaml_files import Tree
from .axes import Point, expand, without_typed_keys
from .cores import fair_threads
from .folder_names import folder_of
from .hydra_keys import (
    asks_for_multirun,
    compose_with_plugins,
    refuse_other_modes_keys,
    submitit_launcher,
    sweeper_lines,
)
from .section import read_section, with_plain_space


@dataclass(frozen=True)
class Job:
    config: RunConfig
    # The config as config.yaml holds it.
    document: Tree
    folder: Path
    composition: Composition
    # The overrides that set this job apart in its sweep.
    label: str = ""
    notes: tuple[str, ...] = ()
    # The label without the seed.
    setting: str = ""


@dataclass(frozen=True)
class Plan:
    # Of a search, these are the corners of its space. They are checked, and not run.
    jobs: list[Job]
    # Both are None for a single run.
    sweep_folder: Path | None
    sweep: SweepConfig | None = None


def make_plan(
    composer: Composer, lines: Sequence[str], multirun: bool, world_size: int | None = None
) -> Plan:
    overrides = parse_overrides(lines, composer.loader)
    base = compose_with_plugins(composer, [swept_lines(each)[0] for each in overrides])
    of_sweep = [each for each in overrides if each.key_or_group.partition(".")[0] == "sweep"]
    typed = [each for each in overrides if each not in of_sweep]
    with _naming_the_file(composer, base):
        sweep = read_section(base.tree.get("sweep"))
    if multirun or asks_for_multirun(base.hydra):
        typed = [*parse_overrides(sweeper_lines(base.hydra), composer.loader), *typed]
    elif not (sweep.grid or sweep.paired or sweep.search):
        refuse_sweeps(overrides)
        if submitit_launcher(base.hydra) or any(o.key_or_group == "sweep.cores" for o in of_sweep):
            key = "sweep.cores" if of_sweep else "hydra/launcher"
            raise ConfigError("it places the jobs of a sweep. Add -m, even for one job.", key)
        refuse_other_modes_keys(typed, is_sweep=False)
        composition = _without_sweep(base)
        config, notes = settle(composer, composition, world_size)
        document = to_document(config, composition.tree)
        folder = folder_of("run.dir", composition, document, 0)
        return Plan([Job(config, document, folder, composition, notes=tuple(notes))], None)

    refuse_other_modes_keys(typed, is_sweep=True)
    sweep = without_typed_keys(sweep, typed)
    with _naming_the_file(composer, base):
        points = expand(sweep, typed)
    jobs = [
        _sweep_job(composer, point, number, sweep, world_size)
        for number, point in enumerate(points)
    ]
    if len({job.folder for job in jobs}) < len(jobs):
        raise ConfigError(
            "it gives two jobs one folder. Add ${hydra.job.num}.", "hydra.sweep.subdir"
        )
    if sweep.search:
        with _naming_the_file(composer, base):
            _refuse_fractions(sweep.search, jobs[0])
    # A sweep file runs without -m, and then hydra.run.dir is what one would think to type.
    folder_keys = {each.key_or_group for each in typed} & {"hydra.run.dir", "hydra.sweep.dir"}
    key = "run.dir" if folder_keys == {"hydra.run.dir"} else "sweep.dir"
    folder = folder_of(key, jobs[0].composition, jobs[0].document, 0)
    if world_size is None:
        jobs = _with_shared_threads(jobs, sweep, submitit_launcher(base.hydra))
    return Plan(
        [replace(job, folder=folder / job.folder) for job in jobs], folder, with_plain_space(sweep)
    )


def settle(
    composer: Composer, composition: Composition, world_size: int | None = None
) -> tuple[RunConfig, list[str]]:
    """The validated and fitted config. An error names the file and line that it comes from."""
    with _naming_the_file(composer, composition):
        config = composer.validate(composition)
        refuse_second_budget(config, composition.values)
        return fit(config, world_size)


def refuse_overwriting_the_source(plan: Plan) -> None:
    target = (plan.sweep_folder or plan.jobs[0].folder).resolve()
    for config in (job.config for job in plan.jobs):
        source = config.init_from
        if config.overwrite and source and Path(source).resolve().is_relative_to(target):
            raise ConfigError(
                f"overwrite=true would delete {source} before it is read. Train in another folder.",
                "init_from",
            )


@contextlib.contextmanager
def _naming_the_file(composer: Composer, composition: Composition) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        origin = composer.origin(composition, error.key) if error.key else None
        if origin in (None, COMMAND_LINE):
            raise
        raise ConfigError(f"{origin}: {error}") from None


def _without_sweep(composition: Composition) -> Composition:
    tree = {key: value for key, value in composition.tree.items() if key != "sweep"}
    return replace(composition, tree=tree)


def _sweep_job(
    composer: Composer, point: Point, number: int, sweep: SweepConfig, world_size: int | None
) -> Job:
    """Its folder is still relative to the sweep's."""
    label = " ".join(point.swept.values())
    try:
        whole = composer.compose([*point.lines, *(["eval.final=true"] if sweep.search else [])])
        if "experiment" in point.swept and whole.tree.get("sweep"):
            raise ConfigError("it holds a sweep of its own. Run it by itself.", "experiment")
        composition = _without_sweep(whole)
        config, notes = settle(composer, composition, world_size)
    except ConfigError as error:
        if error.key in sweep.grid or any(error.key in pair for pair in sweep.paired):
            part = f"sweep.grid.{error.key}" if error.key in sweep.grid else "sweep.paired"
            experiment = composer.compose([e for e in point.lines if e not in point.swept.values()])
            if origin := composer.origin(experiment, part):
                error = ConfigError(f"{origin}: {error}")
        if label:
            error.add_note(f"This is in the job with {label}.")
        raise error from None
    document = to_document(config, composition.tree)
    folder = folder_of("sweep.subdir", composition, document, number)
    # By value, so that a job is the same whether it was written with 1e-3 or with 0.001.
    values = plain(flat(composition.tree))
    swept = {
        key: override_line(line.partition("=")[0], values[key]) if key in values else line
        for key, line in point.swept.items()
    }
    label = " ".join(swept.values())
    setting = " ".join(line for key, line in swept.items() if key != "seed")
    return Job(config, document, folder, composition, label, tuple(notes), setting)


def _refuse_fractions(search: SearchConfig, corner: Job) -> None:
    values = flat(corner.document)
    for key, each in search.space.items():
        if isinstance(each, Interval) and not each.integer and type(values.get(key)) is int:
            raise ConfigError(
                "this key takes whole numbers. Add `integer: true`.", f"sweep.search.space.{key}"
            )


def _with_shared_threads(jobs: list[Job], sweep: SweepConfig, submitit: Tree | None) -> list[Job]:
    """Jobs that set no `launcher.threads` share the cores, where one alone would take them all."""
    at_once = [job.config for job in jobs]
    if sweep.search:
        at_once = list({each.seed: each for each in at_once}.values()) * sweep.search.parallel
    shared = fair_threads(at_once, sweep.cores or available_cores())

    def placed(job: Job) -> Job:
        if job.composition.tree.get("launcher", {}).get("threads") is not None:
            return job
        threads = shared
        if submitit:
            allotted = submitit["cpus_per_task"]
            threads = fair_threads([job.config], allotted) if isinstance(allotted, int) else 1
        config = replace(job.config, launcher=replace(job.config.launcher, threads=threads))
        return replace(job, config=config, document=to_document(config, job.composition.tree))

    return [placed(job) for job in jobs]
