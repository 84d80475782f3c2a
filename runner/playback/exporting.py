"""Exports a stored policy, with the wrappers that stand between it and the bare env."""

import contextlib
import importlib.util
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gymnasium import ActionWrapper, ObservationWrapper
from gymnasium.vector import VectorActionWrapper, VectorObservationWrapper

from ...algos.baselines.policy import BaselinePolicy
from ...common.imports import import_path, missing_extra
from ...contracts import ConfigError, State, keys_of
from ...envs.config import EnvConfig
from ...envs.factory import make_batched, make_env
from ...envs.wrappers import SHORT_NAMES
from ...envs.wrapping import wrap_as_trained
from ..storage.run_folder import RunFolder
from ..stored_policy import open_policy, policy_code, stored_wrappers
from ..user_code.named import code_in, within
from ..user_code.trust import code_of_run
from .model_card import describe_run
from .onnx_file import write_model
from .outputs import check_output, keeping_earlier
from .settings import playback_config
from .wrapper_stages import Stages, cannot_hold, is_transparent

_CONVERTERS = (ObservationWrapper, ActionWrapper, VectorObservationWrapper, VectorActionWrapper)


def export_run(
    folder: RunFolder,
    overrides: Sequence[str],
    best: bool,
    checkpoint: int | None,
    path: Path,
    bare: bool,
    trust: bool,
) -> tuple[int, Stages]:
    """Returns the step of the checkpoint, and what became of the wrappers."""
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise missing_extra("export")
    for line in (each for each in overrides if not each.startswith("env.entry_point=")):
        raise ConfigError(f"{line}: export takes one run, and no key but env.entry_point.")
    info = folder.read_info()
    check_output(path, ".onnx", "--out")
    stored = open_policy(folder, best, checkpoint, trust)
    if isinstance(stored.policy, BaselinePolicy):
        raise ConfigError("a baseline has no network to export.")
    stages = Stages() if bare else _stages_of(folder, overrides, stored.wrappers, trust)
    notes = describe_run(info, folder.read_config(), stored.steps)
    if bare:
        notes["wrappers"] = json.dumps(stored.wrappers, default=_as_plain)
    else:
        notes["wrappers_inside"] = json.dumps(stages.names)
    with keeping_earlier(path) as draft:
        write_model(stored.policy, stages, notes, draft)
    return stored.steps, stages


def _stages_of(folder: RunFolder, overrides: Sequence[str], state: State, trust: bool) -> Stages:
    document = folder.read_config()
    code = code_in(document)
    with code_of_run(folder, trust, needed=within(code, "env.wrappers")):
        listed = stored_wrappers(folder)
        names = [str(keys_of(each).get("_target_")) for each in listed.wrappers]
        kinds = {each: import_path(SHORT_NAMES.get(each, each), "env.wrappers") for each in names}
    acting = {name: kind for name, kind in kinds.items() if not is_transparent(kind)}
    for name, kind in acting.items():
        if listed.library == "pettingzoo" or not isinstance(kind, type):
            raise cannot_hold(name)
    # The env's own factory may have put on others. A state goes by its class, and a number.
    trained = {key.split()[0] for key in state} - {each.__name__ for each in kinds.values()}
    if not (acting or trained) or listed.library == "pettingzoo":
        return Stages()
    with code_of_run(folder, trust, overrides, within(code, "env", "eval") | policy_code(folder)):
        return _read_stages(playback_config(document, overrides)[0].env, state, trained)


def _read_stages(config: EnvConfig, state: State, trained: set[str]) -> Stages:
    """Of the listed wrappers, and of those inside from the first that has learned something."""
    unwrapped = replace(config, wrappers=[])
    bare = make_batched(unwrapped, num_envs=1, seed=0) if config.batched else make_env(unwrapped)
    with contextlib.closing(bare):
        # With its library, the env would be adapted a second time.
        layers = [wrap_as_trained(bare, replace(config, library="gymnasium"), state)]
        while "env" in vars(layers[0]):
            layers.insert(0, layers[0].env)
    if bare not in layers:
        raise cannot_hold(type(layers[0]).__name__)
    stages, is_outside = Stages(), False
    for layer in layers:
        is_outside |= isinstance(layer, _CONVERTERS) and type(layer).__name__ in trained
        if is_outside and not (is_transparent(type(layer)) or _only_keeps_books(type(layer))):
            stages.add(layer)
        is_outside |= layer is bare
    return stages


def _only_keeps_books(kind: type) -> bool:
    """drillbook puts some layers of its own between the listed ones."""
    return kind.__module__.startswith("drillbook.envs.") and kind.__name__ not in SHORT_NAMES


def _as_plain(value: Any) -> Any:
    return value.tolist()
