"""What Hydra's own keys say about a sweep: its mode, its sweeper and its launcher."""

import importlib.util
from collections.abc import Sequence

from hydra.core.override_parser.types import Override
from hydra.types import RunMode

from ...common.imports import missing_extra
from ...contracts import ConfigError
from ..config.compose import Composer, Composition
from ..config.trees import is_below
from ..config.yaml_files import Tree

_OWN_SEARCH = (
    "drillbook runs Optuna itself, because Hydra's plugin pins an old version of it. Describe "
    "the search under sweep.search, as conf/experiment/ppo_search.yaml does."
)
_CLUSTERS = {"LocalLauncher": "local", "SlurmLauncher": "slurm"}


def compose_with_plugins(composer: Composer, lines: Sequence[str]) -> Composition:
    """Where a plugin of Hydra's is asked for and not there, this says what to do."""
    try:
        composition = composer.compose(lines)
    except ConfigError as error:
        if "hydra/sweeper/" in str(error):
            raise ConfigError(_OWN_SEARCH, "hydra/sweeper") from None
        if "hydra/launcher/submitit" in str(error) and not _has_submitit_plugin():
            raise missing_extra("slurm", "hydra/launcher") from None
        raise
    if not composition.hydra["sweeper"]["_target_"].endswith(".BasicSweeper"):
        raise ConfigError(_OWN_SEARCH, "hydra/sweeper")
    return composition


def asks_for_multirun(hydra: Tree) -> bool:
    return bool(hydra["mode"] == RunMode.MULTIRUN)


def refuse_other_modes_keys(typed: Sequence[Override], is_sweep: bool) -> None:
    """A file may provide for both modes, and so may a command that gives both folders."""
    values = {each.key_or_group: each.value() for each in typed if each.is_hydra_override()}
    if is_sweep and values.get("hydra.mode") == "RUN":
        raise ConfigError("this command is a sweep. Leave it out.", "hydra.mode")
    for key in () if is_sweep else values:
        is_folder = is_below(key, ["hydra.sweep"]) and "hydra.run.dir" not in values
        if is_folder or is_below(key, ["hydra.sweeper"]):
            fix = "Add -m, or set hydra.run.dir." if is_folder else "Add -m."
            raise ConfigError(f"it is for a sweep. {fix}", key)


def sweeper_lines(hydra: Tree) -> list[str]:
    return [f"{key}={values}" for key, values in (hydra["sweeper"]["params"] or {}).items()]


def submitit_launcher(hydra: Tree) -> Tree | None:
    """`hydra.launcher` with `cluster` for its class, or None if we place the jobs ourselves."""
    launcher = {
        key: value.replace("${hydra.job.name}", hydra["job"]["name"])
        if isinstance(value, str)
        else value
        for key, value in hydra["launcher"].items()
    }
    name = launcher.pop("_target_").rpartition(".")[2]
    if name == "BasicLauncher":
        return None
    if name not in _CLUSTERS:
        raise ConfigError(
            "choose submitit_local or submitit_slurm. Without either, jobs run side by side "
            "within sweep.cores.",
            "hydra/launcher",
        )
    for key in ("nodes", "tasks_per_node"):
        if launcher[key] != 1:
            raise ConfigError(
                "a job is one task, which starts its own ranks. Set launcher.num_cpu.",
                f"hydra.launcher.{key}",
            )
    return {"cluster": _CLUSTERS[name], **launcher}


def _has_submitit_plugin() -> bool:
    try:
        return importlib.util.find_spec("hydra_plugins.hydra_submitit_launcher") is not None
    except ModuleNotFoundError:
        return False
