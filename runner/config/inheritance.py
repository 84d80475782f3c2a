"""A variant of an algorithm or an env gets its parent's recipes, below all that it sets itself."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .defaults import defaults_of
from .layers import Layer
from .references import Keys
from .registry import BUILT_IN, REGISTERED, learner_class
from .trees import leaves
from .yaml_files import Tree

_NAMING_KEYS = ("name", "entry_point")


class Generation(NamedTuple):
    """One step of a lineage, which runs from the oldest ancestor to the variant itself."""

    # The name that its recipes go by, if it has one.
    name: str | None
    # What its file or its config class sets.
    layer: Layer | None = None


def recipes_for(
    algos: Sequence[Generation],
    envs: Sequence[Generation],
    family: str,
    read: Callable[[str, str], list[Layer]],
) -> Iterator[Layer]:
    """From the weakest on. `read` gives an algorithm's recipe for an env or family."""
    targets: dict[str, set[Keys]] = {family: set()} | dict(_with_keys_of_descendants(envs))
    for algo, set_by_algo in _with_keys_of_descendants(algos):
        for target, set_by_env in targets.items():
            yield from (each.without(set_by_algo | set_by_env) for each in read(algo, target))


def _with_keys_of_descendants(
    lineage: Sequence[Generation],
) -> Iterator[tuple[str, set[Keys]]]:
    for at, (name, _) in enumerate(lineage):
        if name:
            yield name, {key for _, own in lineage[at + 1 :] if own for key in leaves(own.tree)}


def without_replaced_learners(files: Sequence[Generation], algo: Tree) -> list[Generation]:
    """A parent that only names a learner hands nothing down to another built-in one."""

    def is_replaced(own: Tree) -> bool:
        is_other = str(algo.get("name")) in BUILT_IN.keys() - {own.get("name")}
        return is_other and own.keys() == {"name"}

    return [each for each in files if not is_replaced(_algo_section(each))]


def with_classes(files: Sequence[Generation], algo: Tree) -> list[Generation]:
    """The lineage of a user's learner, which this imports, among that of the chosen files.

    The files before the one that names the class are its parents. Without any, its base is.
    """
    path = str(algo.get("entry_point") or algo.get("name"))
    classes = _class_lineage(path) if {":", "."} & set(path) else []
    naming = (
        at for at, each in enumerate(files) if path in map(_algo_section(each).get, _NAMING_KEYS)
    )
    at = next(naming, len(files))
    own = {each.name for each in files}
    classes = [each._replace(name=None) if at or each.name in own else each for each in classes]
    return [*files[:at], *classes, *files[at:]]


def _algo_section(generation: Generation) -> Tree:
    section = generation.layer.tree.get("algo") if generation.layer else None
    return section if isinstance(section, dict) else {}


def _class_lineage(path: str) -> list[Generation]:
    """From the nearest built-in learner among its bases, if there is one."""
    names = {each: name for name, each in (REGISTERED | BUILT_IN).items()}
    lineage: list[Generation] = []
    for child in learner_class(path, None).__mro__:
        name = names.get(f"{child.__module__}:{child.__qualname__}")
        if name in BUILT_IN:
            return [Generation(name), *lineage]
        lineage.insert(0, Generation(name, _class_layer(child)))
    return []


def _class_layer(learner: type) -> Layer | None:
    """The keys that its config class declares again. Of a section, those with another default."""
    configs = [vars(each)["Config"] for each in learner.__mro__ if "Config" in vars(each)]
    if "Config" not in vars(learner) or len(configs) < 2:
        return None
    config, parent, *_ = configs
    added = [each for each in config.__mro__ if each not in parent.__mro__]
    declared = {
        key
        for each in filter(dataclasses.is_dataclass, added)
        for key in inspect.get_annotations(each)
    }
    before = defaults_of(parent)
    values = {
        key: _changed(before[key], value) if isinstance(value, dict) else value
        for key, value in defaults_of(config).items()
        if key in declared & before.keys()
    }
    name = f"{config.__module__}:{config.__qualname__}"
    return Layer(name, "algo", {"algo": values}, None, is_class=True) if values else None


def _changed(before: Any, after: Any) -> Any:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    differing = (key for key in after if key not in before or before[key] != after[key])
    return {key: _changed(before.get(key), after[key]) for key in differing}
