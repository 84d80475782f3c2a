"""Opens what a run has stored: its config, its spaces and its policy."""

from __future__ import annotations

import dataclasses
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..contracts import ConfigError, Spaces, State
from ..envs.config import EnvConfig
from .config.references import resolve
from .config.registry import learner_class
from .config.schema import RunConfig
from .config.validation import validate
from .storage.checkpoints import Manifest
from .storage.run_folder import RunFolder
from .storage.space_states import space_from_state
from .user_code.named import Code, code_in, within
from .user_code.trust import UntrustedError, code_of_run

if TYPE_CHECKING:
    from ..algos.policy import Policy


def stored_spaces(folder: RunFolder, manifest: Manifest) -> Spaces:
    states = folder.checkpoints.load(manifest, "spaces")["spaces"]
    return Spaces(**{name: space_from_state(state) for name, state in states.items()})


def load_policy(
    run_dir: str | os.PathLike[str],
    *,
    best: bool = False,
    checkpoint: int | None = None,
    trust: bool = False,
) -> Policy:
    """A run's latest policy, its best one, or that of a given step, on the CPU. Needs no env.

    `trust` lets someone else's run import the code that it names.
    """
    return open_policy(RunFolder(run_dir), best, checkpoint, trust).policy


def initial_policy(config: RunConfig) -> Policy:
    return open_source(config).policy


def open_source(config: RunConfig) -> StoredPolicy:
    """The policy of `init_from`. Code that the new run names too is the user's own choice."""
    folder = RunFolder(str(config.init_from))
    folder.read_info()
    chosen = code_in({"algo": dataclasses.asdict(config.algo)})
    named = {text for _, text in chosen}
    needed = {each for each in policy_code(folder) if each[1] not in named}
    try:
        with code_of_run(folder, trust=False, needed=needed):
            which = config.init_checkpoint
            return _read_newest(folder, which == "best", which if isinstance(which, int) else None)
    except UntrustedError as error:
        raise ConfigError(f"{error.cause} If you trust it, name the same in this run.") from None


@dataclasses.dataclass(frozen=True)
class StoredPolicy:
    policy: Policy
    steps: int
    # The state of the first env's wrappers.
    wrappers: State
    # The state of the learner's `attribute_with_units`, by its name.
    units: State


def open_policy(folder: RunFolder, best: bool, checkpoint: int | None, trust: bool) -> StoredPolicy:
    folder.read_info()
    with code_of_run(folder, trust, needed=policy_code(folder)):
        stored = _read_newest(folder, best, checkpoint)
    stored.policy.trained_wrappers = partial(_wrap, folder.path, stored.wrappers, trust)
    return stored


def stored_wrappers(folder: RunFolder) -> EnvConfig:
    """Only what says how the env was wrapped. The rest may refer to secrets that are not set."""
    document = folder.read_config()
    own = {key: document["env"][key] for key in ("library", "batched")}
    wrappers: Any = resolve(document, "env.wrappers")
    return EnvConfig(id="unused", wrappers=wrappers, **resolve(document | {"own": own}, "own"))


def _wrap(path: Path, state: State, trust: bool, env: Any) -> Any:
    from ..envs.wrapping import wrap_as_trained

    folder = RunFolder(path)
    with code_of_run(folder, trust, needed=within(code_in(folder.read_config()), "env.wrappers")):
        return wrap_as_trained(env, stored_wrappers(folder), state)


def policy_code(folder: RunFolder) -> Code:
    code = within(code_in(folder.read_config()), "algo")
    return code - within(code, "algo.demonstrations")


def _read_newest(folder: RunFolder, best: bool, checkpoint: int | None) -> StoredPolicy:
    """A run that is training may prune a checkpoint while it is read."""
    while True:
        listed = folder.checkpoints.steps()
        try:
            return _read_policy(folder, best, checkpoint)
        except (ConfigError, FileNotFoundError):
            if folder.checkpoints.steps() == listed:
                raise


def _read_policy(folder: RunFolder, best: bool, checkpoint: int | None) -> StoredPolicy:
    import torch

    manifest = folder.checkpoints.find(checkpoint, best, with_replay=False)
    if manifest is None:
        raise ConfigError(f"{folder.path} has no intact checkpoint yet.")
    spaces = stored_spaces(folder, manifest)
    state = folder.checkpoints.load(manifest, "policy", "envs", "spaces")
    # The other sections are not needed, and may refer to secrets that are not set here.
    document = {"algo": resolve(folder.read_config(), "algo"), "env": {"id": "unused"}}
    algo = validate(document).algo
    with torch.random.fork_rng(devices=[]):
        learner = learner_class(algo.name, algo.entry_point)
        policy = learner.make_policy(algo, spaces)
    policy.load_state_dict(state["policy"])
    units = {}
    if name := algo.attribute_with_units():
        held = folder.checkpoints.load(manifest, "algorithm")["algorithm"].get("attributes", {})
        units = {name: held.get(name, {})}
    return StoredPolicy(policy.eval(), manifest.steps, state["envs"][0].get("wrappers", {}), units)
