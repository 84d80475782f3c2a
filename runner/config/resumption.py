"""Applies overrides to the config of a stored run, and refuses those that cannot apply."""

import dataclasses
from collections.abc import Sequence

from hydra.core.override_parser.types import Override

from ...common.handover import FACTORY
from ...contracts import ConfigError
from .compose import Composer
from .fitting import fit, refuse_second_budget
from .folders import config_folders
from .overrides import apply_values, parse_overrides, refuse_sweeps
from .schema import BUDGETS, RunConfig
from .trees import flat, is_below
from .validation import to_document, validate
from .yaml_files import Tree

# These define the experiment, or the layout of what is stored. So do `algo.fixed_keys()`.
_FIXED = (
    *("seed", "num_envs", "init_from", "init_checkpoint", "overwrite", "use_recipes"),
    *("log.info", "curriculum.lessons", "data.holdout"),
    *("env.id", "env.entry_point", "env.library", "env.family", "env.wrappers", "env.batched"),
    *("wandb.project", "wandb.entity"),
)


def resumed_config(
    stored: Tree, lines: Sequence[str], world_size: int | None
) -> tuple[RunConfig, Tree, list[str]]:
    """The config to go on with, its document, and notes for the user."""
    overrides = parse_overrides(lines)
    refuse_sweeps(overrides)
    before = validate(stored)
    tree = dict(stored)
    values: list[Override] = []
    for override in overrides:
        key = override.key_or_group
        if key == "launcher":
            tree["launcher"] = (
                Composer(config_folders()).compose([str(override.input_line)]).tree[key]
            )
        elif key in ("algo", "env", "experiment", "algo.name") or override.is_hydra_override():
            raise _cannot_change(key)
        else:
            values.append(override)

    typed = {each.key_or_group for each in values}
    if typed & set(BUDGETS):
        tree |= dict.fromkeys(BUDGETS)
    if "launcher.num_cpu" in typed or world_size not in (None, before.launcher.ranks):
        # These two were settled for the old placement.
        tree["launcher"] = tree["launcher"] | {"num_cpu": None, "threads": None}
    tree = apply_values(tree, values)
    config = validate(tree)
    refuse_second_budget(config, values)
    _refuse_fixed(before, config)
    config, notes = fit(config, world_size)
    return config, to_document(config, tree), notes


def _refuse_fixed(before: RunConfig, after: RunConfig) -> None:
    fixed = (*_FIXED, *(f"algo.{key}" for key in before.algo.fixed_keys()))
    old = flat(dataclasses.asdict(before))
    if str(old.get("env.entry_point")).startswith(FACTORY):  # It may have moved into a module.
        fixed = tuple(key for key in fixed if key != "env.entry_point")
    for key, value in flat(dataclasses.asdict(after)).items():
        if is_below(key, fixed) and value != old.get(key):
            raise _cannot_change(key)


def _cannot_change(key: str) -> ConfigError:
    return ConfigError(
        "it cannot change in a stored run. Start a new one; init_from=DIR keeps the weights.",
        key,
    )
