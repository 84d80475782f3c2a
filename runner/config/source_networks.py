"""A run that starts from another's weights takes the settings that shaped them."""

import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...algos.config import AlgoConfig
from .defaults import defaults_of
from .layers import Layer
from .references import value_of
from .registry import BUILT_IN, config_class
from .trees import flat, scalars
from .yaml_files import Tree, key_lines

_SECTIONS = {"network": None, "actions": None, "agents": ("shared_actor", "shared_critic")}
_KEYS = (
    *("normalize_observations", "observation_clip", "smallest_std", "normalize_returns"),
    *("normalize_values", "normalize_rewards"),
    *("critic_only", "critics", "dueling", "baseline"),
)
# The trained value is in the weights, and this one would replace it.
_INITIAL_VALUE = "log_std"
_WORD = re.compile(r"[\w/ -]*")


def with_source_networks(
    layers: list[Layer], tree: Tree, read: Callable[[Path], Tree]
) -> list[Layer]:
    """The networks of `init_from` outrank recipes, and yield to experiments and overrides."""
    source = tree.get("init_from") and value_of(tree, "init_from")
    if not (isinstance(source, str) and isinstance(tree.get("algo"), dict)):
        return layers
    path = Path(source).expanduser() / "config.yaml"
    # What is wrong with a source is said before training. `check` needs none to exist.
    if not (path.is_file() and isinstance(theirs := read(path).get("algo"), dict)):
        return layers
    name = str(tree["algo"].get("name"))
    taken = _network_settings(theirs, keep=_is_data)
    if name in BUILT_IN:
        taken = _among(taken, defaults_of(config_class(name, None)))
    elif name != theirs.get("name"):  # Only an import could tell its other keys.
        taken = {"network": taken.get("network", {})}
    values = {"algo": taken}
    others = frozenset(key_lines(path).keys() - flat(values).keys())
    later = (at for at, each in enumerate(layers) if each.name.startswith("experiment/"))
    at = next(later, len(layers))
    return [*layers[:at], Layer("init_from", "", values, path, dropped=others), *layers[at:]]


def why_other_networks(theirs: Tree, own: AlgoConfig) -> str:
    """What to do about a source, with the `algo` section `theirs`, whose weights do not fit."""
    wanted, given = flat(_network_settings(theirs)), flat(asdict(own))
    differing = [f"algo.{k}={v}" for k, v in wanted.items() if given.get(k, v) != v]
    if theirs["name"] != own.name:
        differing.insert(0, f"algo={theirs['name']}")
    return f"Use its {', '.join(differing) or 'values of algo.*'}."


def _network_settings(algo: Tree, keep: Callable[[Any], bool] = lambda _: True) -> Tree:
    found = {key: algo[key] for key in _KEYS if key in algo and keep(algo[key])}
    for section, keys in _SECTIONS.items():
        if isinstance(values := algo.get(section), dict):
            found[section] = {
                key: value
                for key, value in values.items()
                if key in (keys or values) and key != _INITIAL_VALUE and keep(value)
            }
    return found


def _is_data(value: Any) -> bool:
    """The source may be a stranger's, so no import path and no reference is taken from it."""
    return all(_WORD.fullmatch(each) for _, each in scalars(value) if isinstance(each, str))


def _among(values: Tree, known: Tree) -> Tree:
    return {
        key: _among(each, known[key]) if key in _SECTIONS else each
        for key, each in values.items()
        if key in known
    }
