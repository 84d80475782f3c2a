"""Expands a command into its list of validated jobs."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hydra.core.override_parser.types import Override
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ...contracts import ConfigError
from .compose import Composer, Composition
from .fitting import fit
from .overrides import expand_sweep, parse_overrides, refuse_sweeps
from .schema import RunConfig
from .validation import to_document, validate
from .yaml_files import Tree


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


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    sweep_folder: Path | None


def make_plan(
    composer: Composer, lines: Sequence[str], multirun: bool, world_size: int | None = None
) -> Plan:
    overrides = parse_overrides(lines, composer.loader)
    if not multirun:
        refuse_sweeps(overrides)
    swept = {each.key_or_group for each in overrides if each.is_sweep_override()}
    jobs, sweep_folder = [], None
    for number, job_lines in enumerate(expand_sweep(overrides) if multirun else [list(lines)]):
        composition = composer.compose(job_lines)
        config, notes = settle(composer, composition, world_size)
        document = to_document(config, composition.tree)
        if multirun:
            sweep_folder = sweep_folder or _folder("sweep.dir", composition, document, number)
            folder = sweep_folder / _folder("sweep.subdir", composition, document, number)
        else:
            folder = _folder("run.dir", composition, document, number)
        label = " ".join(
            str(each.input_line)
            for each in parse_overrides(job_lines)
            if each.key_or_group in swept
        )
        jobs.append(Job(config, document, folder, composition, label, tuple(notes)))
    if len({job.folder for job in jobs}) < len(jobs):
        raise ConfigError(
            "it gives two jobs one folder. Add ${hydra.job.num}.", "hydra.sweep.subdir"
        )
    return Plan(jobs, sweep_folder)


def settle(
    composer: Composer, composition: Composition, world_size: int | None = None
) -> tuple[RunConfig, list[str]]:
    """The validated and fitted config. An error names the file and line that it comes from."""
    try:
        config = validate(composition.tree)
        refuse_second_budget(config, composition.values)
        return fit(config, world_size)
    except ConfigError as error:
        origin = composer.origin(composition, error.key) if error.key else None
        if origin in (None, "the command line"):
            raise
        raise ConfigError(f"{origin}: {error}") from None


def refuse_second_budget(config: RunConfig, overrides: Sequence[Override]) -> None:
    """Another budget silently replaces a recipe's `steps`, but not one that the user typed."""
    unit, _ = config.budget
    if unit != "steps" and any(each.key_or_group == "steps" and each.value() for each in overrides):
        raise ConfigError(
            f"{unit} is set too, and a run has one budget. Drop one, or add {unit}=null.", "steps"
        )


def _folder(key: str, composition: Composition, document: Tree, number: int) -> Path:
    typed = sorted(each for each in _task_overrides(composition) if not each.startswith("hydra"))
    job = {"num": number, "id": number, "name": "drillbook", "override_dirname": ",".join(typed)}
    hydra = composition.hydra | {"job": job}
    section, name = key.split(".")
    written = str(hydra[section][name])
    template = written.replace("${hydra:", "${hydra.").replace("${unique:}", secrets.token_hex(2))
    try:
        scope = OmegaConf.create({**document, "hydra": hydra, "folder": template})
        return Path(str(scope.folder)).expanduser()
    except OmegaConfBaseException as error:
        raise ConfigError(str(error).splitlines()[0], f"hydra.{key}") from None


def _task_overrides(composition: Composition) -> list[str]:
    picks = [each for each in composition.selection if not each.startswith("+recipe/")]
    return [*picks, *(str(each.input_line) for each in composition.values)]
