"""Settles the sizes that depend on each other: ranks, threads, envs, batch and budget."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hydra.core.override_parser.types import Override

from ...common.allocation import available_cores
from ...contracts import ConfigError
from .env_indices import check_per_env
from .launcher_schema import LauncherConfig
from .schema import RunConfig
from .settling import settle


def fit(config: RunConfig, world_size: int | None = None) -> tuple[RunConfig, list[str]]:
    """The config as it will really run, and a line for each change that the user should know of.

    `world_size` is that of an MPI world which the user started. Fitting twice changes nothing.
    """
    config, notes = settle(config), []
    launcher = _fit_launcher(config.launcher, world_size)
    num_envs = max(config.num_envs, launcher.ranks)
    if num_envs != config.num_envs:
        notes.append(f"num_envs is raised from {config.num_envs} to {num_envs}, one for each rank.")
    config = replace(config, launcher=launcher, num_envs=num_envs)
    if launcher.workers > (started := config.workers_per_rank):
        notes.append(
            f"Only {started} of {launcher.workers} env workers will start, one for each env. "
            "Raise num_envs to use them all."
        )

    algo = config.algo.fitted_to(num_envs)
    batch = algo.steps_per_iteration()
    if batch != config.algo.steps_per_iteration():
        key = algo.iteration_key
        value = getattr(algo, key.removeprefix("algo."), batch)
        notes.append(f"{key} is rounded to {value}, a multiple of num_envs={num_envs}.")

    unit, amount = config.budget
    steps = math.ceil(amount / batch) * batch if unit == "steps" else None
    if steps and steps != amount:
        notes.append(f"steps is rounded up from {amount} to {steps}, in batches of {batch}.")
    fitted = replace(config, algo=algo, steps=steps)
    check_per_env(fitted)
    return fitted, notes


def refuse_second_budget(config: RunConfig, overrides: Sequence[Override]) -> None:
    """Another budget silently replaces a recipe's `steps`, but not one that the user typed."""
    unit, _ = config.budget
    typed = {each.key_or_group: each.value() for each in overrides}
    if unit != "steps" and typed.get("steps"):
        raise ConfigError(
            f"{unit} is set too, and a run has one budget. Drop one, or add {unit}=null.", "steps"
        )


def _fit_launcher(launcher: LauncherConfig, world_size: int | None) -> LauncherConfig:
    if world_size is not None:
        if launcher.name != "mpi" and world_size > 1:
            raise ConfigError(
                f"{launcher.name} cannot join a world of {world_size} ranks. Use launcher=mpi.",
                "launcher",
            )
        if launcher.name == "mpi" and launcher.num_cpu not in (None, world_size):
            raise ConfigError(
                f"it is {launcher.num_cpu}, but this MPI world has {world_size} ranks. "
                f"Leave it out, or set it to {world_size}.",
                "launcher.num_cpu",
            )
    launcher = replace(launcher, num_cpu=launcher.num_cpu or world_size or 1)
    sharing = 1 if world_size else launcher.ranks  # In a world, the cores are already one rank's.
    return replace(launcher, threads=launcher.threads or max(available_cores() // sharing, 1))
