"""What format 2 changed about envs."""

import logging
import re

from ....contracts import SUCCESS_KEYS, State, keys_of

log = logging.getLogger(__name__)

_OF_A_BATCH = {"env", "latest", "idle"}


def upgrade_config(document: State) -> None:
    """An Atari id only named the game, whatever its version."""
    env = document.get("env") or {}
    name = str(env.get("id")).lower()
    if env.get("library") == "atari" and re.search(r"-v\d+$", name):
        env["kwargs"] = {"repeat_action_probability": 0.0, "frame_skip": 4} | env.get("kwargs", {})


def upgrade_state(state: State) -> None:
    if state.get("config") and state.get("envs"):
        _warn_of_unsaved_wrappers(state["config"]["env"])
    for own in state.get("envs", {}).values():
        if "wrappers" not in own:
            _upgrade_env(own)
    if progress := state.get("progress"):
        progress.setdefault("order", {})
    for episode in state.get("progress", {}).get("window", ()):
        if "totals" not in episode:  # Only the last step was known.
            info = episode["info"]
            episode["totals"] = {key: [info[key]] * 3 for key in SUCCESS_KEYS if key in info}
    if curriculum := state.get("callbacks", {}).get("curriculum"):
        curriculum.setdefault("order", {})


def _warn_of_unsaved_wrappers(env: State) -> None:
    """Of those with a short name or from Gymnasium, only the normalisers outlast a reset."""
    paths = [str(keys_of(each).get("_target_")) for each in env.get("wrappers", ())]
    if names := [each for each in paths if re.search(r"Normalize|^(?!gymnasium\.).*[.:]", each)]:
        log.warning(
            "The drillbook that saved this run kept no state of wrappers. Any running statistics "
            "or counters in %s start afresh, so the resume may not be exact.",
            ", ".join(names),
        )


def _upgrade_env(own: State) -> None:
    """Only the innermost env's `state_dict` was saved, and nothing of what its steps gave."""
    import numpy as np

    own |= {"wrappers": {}, "cores": {}}
    if not (episode := own["episode"]):
        return
    carried = episode["carried"]
    if isinstance(carried, dict) and carried.keys() == _OF_A_BATCH:
        own["batch"] = {"latest": carried["latest"], "autoreset": carried["idle"]}
        own["batch"] |= {"seed": episode["start"]["seed"], "is_whole": True}
        own["cores"], carried = {"env": {"state_dict": carried["env"]}}, None
    elif carried is not None:
        own["cores"] = {"env": {"state_dict": carried}}
    unknown = np.full(len(episode["actions"]), np.nan)
    episode["carried"] = {} if carried is None else own["cores"]
    episode |= {"rewards": unknown, "samples": unknown[:, None], "first_observation": None}
    episode |= {"raw_return": None, "totals": {}}
