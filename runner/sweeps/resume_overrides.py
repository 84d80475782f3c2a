"""Applies the overrides of `resume` to a stored sweep."""

import dataclasses
from collections.abc import Sequence

from hydra.core.override_parser.types import Override

from ...contracts import ConfigError
from ..config.compose import Composer
from ..config.folders import config_folders
from ..config.overrides import apply_values, parse_overrides, refuse_sweeps
from ..config.resumption import resumed_config
from ..config.schema import BUDGETS
from ..config.yaml_files import Tree
from ..planning.axes import refuse_too_many
from ..planning.hydra_keys import compose_with_plugins, submitit_launcher
from ..planning.section import read_section
from ..storage.sweep_folder import Record

_SWEEP_KEYS = (
    *("sweep.cores", "sweep.search.trials", "sweep.search.parallel"),
    *("sweep.search.pruner", "sweep.search.startup_trials", "sweep.search.prune_after"),
)
# Any other change would make later trials incomparable with earlier ones.
_SEARCH_SECTIONS = ("launcher", "device", "checkpoint", "log", "wandb")


def apply_resume_overrides(record: Record, lines: Sequence[str], world_size: int | None) -> None:
    overrides = parse_overrides(lines)
    refuse_sweeps(overrides)
    of_sweep, of_launcher, of_jobs = [], [], []
    for override in overrides:
        key = override.key_or_group
        section = key.partition(".")[0]
        if key in _SWEEP_KEYS:
            of_sweep.append(override)
        elif key.startswith(("hydra/launcher", "hydra.launcher.")):
            of_launcher.append(override)
        elif section == "sweep" or (record.search and section not in _SEARCH_SECTIONS):
            raise ConfigError("it cannot change in this stored sweep. Start a new one.", key)
        else:
            of_jobs.append(override)
    _override_sweep(record, of_sweep)
    if of_launcher:
        record.submitit = _overridden_launcher(record.submitit, of_launcher)
    record.overrides = _merged(parse_overrides(record.overrides), of_jobs)
    if record.search:
        resumed_config(record.search.tree, record.overrides, world_size)


def _override_sweep(record: Record, overrides: Sequence[Override]) -> None:
    search = record.search
    section: Tree = {"cores": record.cores}
    if search:
        section["search"] = dataclasses.asdict(search.config)
    elif any(each.key_or_group != "sweep.cores" for each in overrides):
        raise ConfigError("this sweep is not a search.", "sweep.search")
    sweep = read_section(apply_values({"sweep": section}, overrides)["sweep"])
    record.cores = sweep.cores
    if search and sweep.search:
        refuse_too_many(sweep.search.trials * len(search.seeds))
        record.search = dataclasses.replace(search, config=sweep.search)


def _overridden_launcher(stored: Tree | None, overrides: Sequence[Override]) -> Tree | None:
    lines = [str(each.input_line) for each in overrides]
    composer = Composer(config_folders())
    if not stored or any(each.key_or_group == "hydra/launcher" for each in overrides):
        return submitit_launcher(compose_with_plugins(composer, lines).hydra)
    # Composed for Hydra's check of the keys and their types.
    compose_with_plugins(composer, [f"hydra/launcher=submitit_{stored['cluster']}", *lines])
    return dict(apply_values({"hydra": {"launcher": stored}}, overrides)["hydra"]["launcher"])


def _merged(earlier: Sequence[Override], later: Sequence[Override]) -> list[str]:
    keys = {each.key_or_group for each in later}
    replaced = keys | set(BUDGETS) if keys & set(BUDGETS) else keys
    kept = [each for each in earlier if each.key_or_group not in replaced]
    lines = [str(each.input_line) for each in (*kept, *later)]
    has_threads = any(each.key_or_group == "launcher.threads" for each in (*kept, *later))
    if keys & {"launcher", "launcher.num_cpu"} and not has_threads:
        lines.append("launcher.threads=1")  # Or each job, placed anew, would take all cores.
    return lines
