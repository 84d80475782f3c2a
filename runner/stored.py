"""Opens what a run has stored: its config, its spaces and its policy."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..contracts import ConfigError, Spaces
from .checkpoints import Manifest
from .config.fitting import fit
from .config.references import resolve
from .config.schema import RunConfig
from .config.validation import validate
from .registry import BUILT_IN, learner_class
from .run_folder import RunFolder
from .space_states import space_from_state
from .users_modules import find_users_modules

if TYPE_CHECKING:
    from ..algos.policy import Policy


def stored_config(folder: RunFolder) -> RunConfig:
    return fit(validate(folder.read_config()))[0]


def stored_spaces(folder: RunFolder, manifest: Manifest) -> Spaces:
    states = folder.checkpoints.load(manifest, "spaces")["spaces"]
    return Spaces(**{name: space_from_state(state) for name, state in states.items()})


def load_policy(
    run_dir: str | os.PathLike[str], *, best: bool = False, checkpoint: int | None = None
) -> Policy:
    """A run's latest policy, its best one, or that of a given step, on the CPU. Needs no env."""
    return stored_policy(RunFolder(run_dir), best, checkpoint)[0]


def stored_policy(folder: RunFolder, best: bool, checkpoint: int | None) -> tuple[Policy, int]:
    """The policy and its step. A run that is training may prune a checkpoint while it is read."""
    folder.read_info()
    while True:
        listed = folder.checkpoints.steps()
        try:
            return _read_policy(folder, best, checkpoint)
        except (ConfigError, FileNotFoundError):
            if folder.checkpoints.steps() == listed:
                raise


def _read_policy(folder: RunFolder, best: bool, checkpoint: int | None) -> tuple[Policy, int]:
    import torch

    manifest = folder.checkpoints.find(checkpoint, best, with_rings=False)
    if manifest is None:
        raise ConfigError(f"{folder.path} has no intact checkpoint yet.")
    spaces = stored_spaces(folder, manifest)
    weights = folder.checkpoints.load(manifest, "policy")["policy"]
    # The other sections are not needed, and may refer to secrets that are not set here.
    document = {"algo": resolve(folder.read_config(), "algo"), "env": {"id": "unused"}}
    if document["algo"].get("entry_point") or document["algo"]["name"] not in BUILT_IN:
        find_users_modules(folder)
    algo = validate(document).algo
    with torch.random.fork_rng(devices=[]):
        learner = learner_class(algo.name, algo.entry_point)
        policy = learner.make_policy(algo, spaces)
    policy.load_state_dict(weights)
    return policy.eval(), manifest.steps
