"""Finds the files that a selection of groups stands for, through Hydra, and merges them."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from omegaconf import OmegaConf

from .folders import short_path
from .hydra_loader import HydraLoader
from .trees import Keys, dotted, flat, merged, with_one_env, without
from .yaml_files import Tree, key_lines, read_yaml


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    # The section that the file's keys go into, or "" for the top.
    package: str
    tree: Tree
    # None for Hydra's own configs, a registered algorithm and a config class.
    path: Path | None
    is_class: bool = False
    # The dotted keys of the file that are not in `tree`.
    dropped: frozenset[str] = frozenset()

    @functools.cached_property
    def lines(self) -> dict[str, int]:
        """The line of each key, by its full name."""
        prefix = f"{self.package}." if self.package else ""
        lines = key_lines(self.path) if self.path else {}
        return {prefix + key: at for key, at in lines.items() if prefix + key not in self.dropped}

    def place_of(self, key: str) -> str | None:
        """The file and line, or the class, if this layer sets the dotted key."""
        if self.path and key in self.lines:
            return f"{short_path(self.path)}:{self.lines[key]}"
        return self.name if self.is_class and key in flat(self.tree) else None

    def without(self, paths: Collection[Keys]) -> "Layer":
        tree = functools.reduce(without, paths, self.tree)
        return replace(self, tree=tree, dropped=self.dropped.union(map(dotted, paths)))


Found = tuple[list[Layer], dict[str, str | None]]
_INITIAL_VALUES = (
    *(("algo", "network", key) for key in ("log_std", "output_init")),
    *(("algo", key) for key in ("temperature", "early_entropy_coef", "early_std", "held_noise")),
)
_PARTS = ("algo", "env", "launcher")


def _outside(group: str, layers: Sequence[Layer]) -> list[Layer]:
    return [each for each in layers if not each.name.startswith(f"{group}/")]


class Layers:
    """Reads each file once. Hydra's own merging would take a quarter second for every job."""

    def __init__(self, loader: HydraLoader) -> None:
        self._loader = loader
        self._layer = functools.cache(self._read)
        self.of = functools.cache(self._find)

    def _find(self, selection: tuple[str, ...]) -> Found:
        """The layers from the weakest to the strongest, and the choice in each group."""
        groups = [pick.lstrip("+").partition("=")[0] for pick in selection]
        if len(selection) < 2 or not set(groups) <= set(_PARTS):
            return self._ask_hydra(selection)
        # Each choice is put to Hydra once, and not once for every other that it meets.
        layers, chosen = usual = self.of(())
        for group, pick in zip(groups, selection, strict=True):
            alone = self.of((pick,))
            if _outside(group, alone[0]) != _outside(group, usual[0]):
                return self._ask_hydra(selection)  # Its file chooses in other groups too.
            places = (at for at, each in enumerate(layers) if each.name.startswith(f"{group}/"))
            start, others = next(places, len(layers)), _outside(group, layers)
            own = [each for each in alone[0] if each.name.startswith(f"{group}/")]
            layers = [*others[:start], *own, *others[start:]]
            chosen = chosen | {key: v for key, v in alone[1].items() if key.startswith(group)}
        return layers, chosen

    def _ask_hydra(self, selection: tuple[str, ...]) -> Found:
        found = self._loader.defaults_list(selection)
        layers = [self._layer(str(each.config_path), each.package or "") for each in found.defaults]
        return layers, found.overrides.known_choices

    def _read(self, name: str, package: str) -> Layer:
        path = self._loader.path_of(name)
        if name.startswith("hydra/") and path is None:
            tree: Tree = {}  # Hydra merges and checks its own section.
        elif path:
            tree = read_yaml(path)
            tree.pop("defaults", None)
        else:
            loaded = self._loader.repository.load_config(name)
            assert loaded is not None
            tree = cast(Tree, OmegaConf.to_container(loaded.config))
        for key in reversed(package.split(".") if package else []):
            tree = {key: tree}
        return Layer(name, package, tree, path)


def without_initial_values(layer: Layer) -> Layer:
    """Those that were meant for fresh networks must not replace what was trained."""
    is_stored = layer.path is not None and layer.path.with_name("run.json").exists()
    is_a_fresh_run = is_stored and not layer.tree.get("init_from")
    if not (is_a_fresh_run or layer.name.startswith(("algo/", "recipe/"))):
        return layer
    return layer.without(_INITIAL_VALUES)


def merge(layers: Sequence[Layer]) -> Tree:
    tree: Tree = {}
    for layer in layers:
        # A section whose keys are all commented out reads as null. It must not erase the others'.
        empty = [k for k, v in layer.tree.items() if v is None and isinstance(tree.get(k), dict)]
        given = {k: v for k, v in layer.tree.items() if k == "sweep" or k not in empty}
        tree = with_one_env(tree, merged(tree, given))
    return tree
