"""A variant of an algorithm or an env gets its parent's recipes, below all that it sets itself."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from ...algos.config import OnPolicyConfig
from ...contracts import ConfigError, Spaces
from .defaults import defaults_of
from .folders import choices, short_path
from .general import GENERAL, keys_that_give_way, kind_of_env
from .layers import Layer, merge
from .naming import Subject
from .overrides import override_line
from .registry import BUILT_IN, REGISTERED, config_class, learner_class
from .schema import Recipes
from .trees import Keys, leaves, merged
from .yaml_files import Tree

ONLY = "only"
_NAMING_KEYS = ("name", "entry_point")


class Generation(NamedTuple):
    """One step of a lineage, which runs from the oldest ancestor to the variant itself."""

    # The name that its recipes go by, if it has one.
    name: str | None
    # What its file or its config class sets.
    layer: Layer | None = None


@dataclasses.dataclass(frozen=True)
class Inheritance:
    files: Mapping[str, Path]
    # The layers that some choices, such as `algo=ppo`, stand for.
    select: Callable[..., list[Layer]]
    imports_learners: bool
    # Whether an env may be made, to see its spaces.
    opens_envs: bool = False
    _spaces: dict[str, Spaces] = dataclasses.field(default_factory=dict)

    def applied(self, layers: list[Layer], tree: Tree, algo: Subject, env: Subject) -> list[Layer]:
        """The layers with the recipes that fit, and with what a user's config class sets."""
        if not all(isinstance(tree.get(group), dict) for group in ("algo", "env")):
            return layers
        algos = _without_replaced_learners(self._lineage("algo", algo), tree["algo"])
        if self.imports_learners:
            algos = _with_classes(algos, tree["algo"])
        more = list(layers)
        for at, (_, layer) in enumerate(algos):
            if layer and layer.is_class:  # It goes before the file that names it.
                later = (more.index(own) for _, own in algos[at:] if own and own in more)
                more.insert(next(later, _end_of("algo", more)), layer)
        if not (wanted := _wanted_recipes(tree)):
            return more
        envs = self._lineage("env", env)
        targets = {str(tree["env"].get("family")): set[Keys]()}
        targets |= _with_keys_of_descendants(envs)
        recipes = [] if wanted == GENERAL else self._recipes(algos, targets)
        if wanted != ONLY and all(each.tree.get("use_recipes") != ONLY for each in recipes):
            recipes[:0] = self._general(algos, tree, merged(merge(recipes), tree), envs)
        at = _end_of("launcher", more)
        more[at:at] = [each.without([("use_recipes",)]) for each in recipes]
        return more

    def _general(
        self, algos: list[Generation], tree: Tree, with_recipes: Tree, envs: list[Generation]
    ) -> list[Layer]:
        """A file that only names a learner, as `her` does, builds on that one's settings too."""
        if not any(each.name in BUILT_IN for each in algos):
            algos = [Generation(str(tree["algo"].get("name"))), *algos]
        configs = (config_class(each.name, None) for each in algos if each.name in BUILT_IN)
        left = keys_that_give_way(with_recipes, any(issubclass(c, OnPolicyConfig) for c in configs))
        left |= {key for _, own in envs if own for key in leaves(own.tree)}
        layers = self._recipes(algos, {GENERAL: left})
        if layers and self.opens_envs and (kind := kind_of_env(tree, self._spaces)):
            return self._recipes(algos, {GENERAL: left, kind: left})
        return layers

    def _recipes(
        self, algos: Sequence[Generation], targets: Mapping[str, set[Keys]]
    ) -> list[Layer]:
        return [
            recipe.without(set_by_algo | set_by_env)
            for name, set_by_algo in _with_keys_of_descendants(algos)
            for target, set_by_env in targets.items()
            for recipe in self._recipe(name, target)
        ]

    def _lineage(self, group: str, subject: Subject) -> list[Generation]:
        """Each of its presets, after the files that this one names in `defaults`."""
        lineage = []
        for preset in (each for each in subject.presets if each in choices(self.files, group)):
            own = [
                Generation(each.name.removeprefix(f"{group}/"), each)
                for each in self.select(override_line(group, preset))
                if each.name.startswith(f"{group}/")
            ]
            lineage += sorted(own, key=lambda each: each.name == preset)
        return lineage

    def _recipe(self, algo: str, target: str) -> list[Layer]:
        if not (path := self.files.get(f"recipe/{algo}/{target}")):
            return []
        usual, layers = self.select(), self.select(override_line(f"+recipe/{algo}", target))
        own = [each for each in layers if each not in usual]
        if len(usual) + len(own) > len(layers) or any("hydra" in each.tree for each in own):
            raise ConfigError(
                f"{short_path(path)}: a recipe only sets a run's values. Choose groups and set "
                "Hydra's keys in an experiment."
            )
        return own


def _end_of(group: str, layers: Sequence[Layer]) -> int:
    return max(at for at, each in enumerate(layers, 1) if each.name.startswith(f"{group}/"))


def _wanted_recipes(tree: Tree) -> bool | str:
    try:
        return TypeAdapter[bool | str](Recipes).validate_python(tree.get("use_recipes", True))
    except ValidationError:
        raise ConfigError(
            "it decides which files are read. Write true, general, only or false.", "use_recipes"
        ) from None


def _with_keys_of_descendants(
    lineage: Sequence[Generation],
) -> Iterator[tuple[str, set[Keys]]]:
    """Each name that recipes go by, and the keys that they must leave to later generations."""
    for at, (name, _) in enumerate(lineage):
        if name:
            yield name, {key for _, own in lineage[at + 1 :] if own for key in leaves(own.tree)}


def _without_replaced_learners(files: Sequence[Generation], algo: Tree) -> list[Generation]:
    """A parent that only names a learner hands nothing down to another built-in one."""

    def is_replaced(own: Tree) -> bool:
        is_other = str(algo.get("name")) in BUILT_IN.keys() - {own.get("name")}
        return is_other and own.keys() == {"name"}

    return [each for each in files if not is_replaced(_algo_section(each))]


def _with_classes(files: Sequence[Generation], algo: Tree) -> list[Generation]:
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
    declared = {key for each in added for key in inspect.get_annotations(each)}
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
