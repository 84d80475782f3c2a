"""Reads format 1 as the present format. No other code knows what format 1 looked like.

Each step changes its argument in place, and changes nothing when it is applied again.
"""

from collections.abc import Callable

from ....contracts import State
from . import algos, envs, networks, new_keys, off_policy, on_policy, runs, yaml_text


def is_config_of_format_1(document: State) -> bool:
    """For one that was taken out of its run. Only a stored config spells out every section."""
    sections = ("algo", "env", "launcher", "eval", "stop", "curriculum", "checkpoint", "log")
    if not all(isinstance(document.get(each), dict) for each in sections):
        return False
    algo, env, checkpoint = document["algo"], document["env"], document["checkpoint"]
    is_spelled_out = "entry_point" in algo and "replay_on_resume" in env
    return is_spelled_out and "components" not in algo and "seconds" not in checkpoint


def upgrade_config(
    document: State, stored_spaces: Callable[[], State | None], directory: str | None
) -> None:
    """`stored_spaces` reads those of the run's newest checkpoint, if it has one.

    `directory` is the one that the run was started in.
    """
    yaml_text.upgrade_config(document)
    runs.upgrade_config(document)
    envs.upgrade_config(document)
    algos.upgrade_config(document, stored_spaces)
    networks.upgrade_config(document, stored_spaces)
    on_policy.upgrade_config(document, stored_spaces)
    new_keys.upgrade_config(document)
    if directory:
        algos.anchor_paths(document, directory)


def upgrade_state(state: State, config: State | None) -> None:
    """`state` has some or all of a checkpoint's top-level keys.

    For a resume, the steps also find the run's config there, from before the overrides.
    """
    state["config"] = config
    for part in (runs, envs, networks, on_policy, algos, off_policy):
        part.upgrade_state(state)
    del state["config"]
