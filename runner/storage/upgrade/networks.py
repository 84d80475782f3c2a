"""What format 2 changed about networks: their keys, and their weights' names."""

import re
from collections.abc import Callable
from typing import Any

from ....contracts import MASK, State
from .algos import our_network, stored_parts


def upgrade_config(document: State, stored_spaces: Callable[[], State | None]) -> None:
    """Off-policy networks read a `Discrete` in a `Dict` as a number, and a mask as an input.

    One-hot weights could give the same actions, but would not go on learning in the same way.
    """
    algo = document.get("algo", {})
    if (own := our_network(document)) and "reading" not in own:
        own["reading"] = _reading_of(stored_spaces())
    if "replay" not in algo or "network" not in algo or not (spaces := stored_spaces()):
        return
    network, parts = algo["network"], dict(stored_parts(spaces["observation"]))
    discrete = ["/".join(at) for at, part in parts.items() if at and part["kind"] == "discrete"]
    network.setdefault("numeric", discrete)
    if (MASK,) in parts and MASK not in network["unhidden"]:
        network["unhidden"].append(MASK)


def _reading_of(spaces: State | None) -> str:
    """Flags and one-hots were standardised, and only bytes were images."""
    from ....algos.spaces import is_read_by_kind
    from ..space_states import space_from_state

    differs = spaces and is_read_by_kind(space_from_state(spaces["observation"]))
    return "as_numbers" if differs else "by_kind"


def upgrade_state(state: State) -> None:
    """Weights are in the policy, and in what a learner keeps: targets and past policies."""
    if "policy" not in state:
        return
    _rename(state, r"^(pi|vf)\.0\.towers\.", r"\1.0.networks.")
    if state["spaces"]["observation"]["kind"] == "dict" and "input.0.mean" in state["policy"]:
        # Off-policy, the parts were joined before the input. That is now its first layer.
        _rename(state, r"^input\.0\.", "input.1.")


def _rename(state: State, old: str, new: str) -> None:
    def walk(value: Any) -> None:
        if isinstance(value, dict):
            for name in [name for name in value if re.match(old, str(name))]:
                value[re.sub(old, new, name)] = value.pop(name)
            value = list(value.values())
        for each in value if isinstance(value, list) else ():
            walk(each)

    walk([state["policy"], state.get("algorithm")])
