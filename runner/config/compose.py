"""Composes the config files through Hydra, with the recipes that fit."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from ...contracts import ConfigError
from ...envs.imports import suggest
from ..registry import REGISTERED
from .folders import GROUPS, FolderSource, choices, index_files
from .overrides import apply_values, parse_overrides
from .schema import RunConfig
from .validation import validate
from .yaml_files import Tree, key_lines, read_yaml


@dataclass(frozen=True)
class Composition:
    """One job's values, not yet resolved or validated."""

    tree: Tree
    # Hydra's own section, with `runtime.choices`.
    hydra: Tree
    # What Hydra was asked for, and the values that were then set on top.
    selection: tuple[str, ...]
    values: tuple[Override, ...]


class Composer:
    def __init__(self, folders: Sequence[Path], whole_config: Path | None = None) -> None:
        """`whole_config`, such as a run's config.yaml, stands in for all the files."""
        self.files = index_files(folders)
        self._whole_config = whole_config
        setup_globals()
        search_path = create_config_search_path(None)
        SourcesRegistry.instance().register(FolderSource)
        for folder in reversed(folders):
            search_path.prepend("drillbook", f"{FolderSource.scheme()}://{folder}")
        for name, path in REGISTERED.items():
            ConfigStore.instance().store(name, {"name": name, "entry_point": path}, group="algo")
        self.loader = ConfigLoaderImpl(search_path)
        self._load = functools.cache(self._load_uncached)

    def compose(self, lines: Sequence[str]) -> Composition:
        picks, values = [], []
        for override in parse_overrides(lines):
            if override.key_or_group in GROUPS and not isinstance(override.value(), dict):
                picks.append(self._pick(override))
            elif override.is_hydra_override():
                picks.append(str(override.input_line))
            else:
                values.append(override)
        selection = tuple(picks)
        tree, hydra = self._load(selection)
        if self._whole_config:
            tree = read_yaml(self._whole_config)
        # Which recipes fit is known only now. They go before an experiment, which outranks them.
        elif recipes := self._recipes(apply_values(tree, values), hydra["runtime"]["choices"]):
            selection = (recipes, *selection)
            tree, hydra = self._load(selection)
        return Composition(apply_values(tree, values), hydra, selection, tuple(values))

    def validate(self, composition: Composition) -> RunConfig:
        return validate(composition.tree)

    def origin(self, composition: Composition, key: str) -> str | None:
        """The override, or else the file and line, that set a key last."""
        for override in reversed(composition.values):
            if f"{key}.".startswith(f"{override.key_or_group}."):
                return "the command line"
        for path, package in reversed(self._layers(composition.selection)):
            prefix = f"{package}." if package else ""
            if key.startswith(prefix) and (line := key_lines(path).get(key.removeprefix(prefix))):
                return f"{path}:{line}"
        return None

    def hydra_config(self, selection: Sequence[str]) -> DictConfig:
        try:
            return self.loader.load_configuration("config", list(selection), RunMode.RUN)
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).partition("/")
            hint = suggest(name, choices(self.files, group)) if group in GROUPS else ""
            raise ConfigError(f"{str(error).splitlines()[0]}. {hint}".strip()) from None
        except (HydraException, ValueError) as error:
            cause = str(error) or str(error.__cause__)
            raise ConfigError(" ".join(cause.splitlines()[:3])) from None

    def _load_uncached(self, selection: tuple[str, ...]) -> tuple[Tree, Tree]:
        tree = cast(Tree, OmegaConf.to_container(self.hydra_config(selection)))
        return tree, tree.pop("hydra")

    def _layers(self, selection: Sequence[str]) -> list[tuple[Path, str]]:
        if self._whole_config:
            return [(self._whole_config, "")]
        defaults = self.loader.compute_defaults_list("config", list(selection), RunMode.RUN)
        names = [(str(each.config_path), each.package or "") for each in defaults.defaults]
        return [(self.files[name], package) for name, package in names if name in self.files]

    def _pick(self, override: Override) -> str:
        group, value = override.key_or_group, override.value()
        if self._whole_config:
            raise ConfigError(f"{self._whole_config} is a whole config. Set single keys.", group)
        known = {name.lower(): name for name in choices(self.files, group)}
        name = str(value).lower().removesuffix(".yaml").removesuffix(".yml")
        if name not in known:
            hint = suggest(name, known.values())
            if group == "env" and "-v" in name:
                hint += f" For a Gymnasium id, write env=gym env.id={value}."
            raise ConfigError(f"no {group} is called {value}. {hint}", group)
        return f"{'+' if group == 'experiment' else ''}{group}={known[name]}"

    def _recipes(self, tree: Tree, chosen: dict[str, str]) -> str | None:
        if not tree.get("use_recipes", True) or not isinstance(tree.get("env"), dict):
            return None
        algo, targets = chosen["algo"], dict.fromkeys([tree["env"].get("family"), chosen["env"]])
        found = [str(each) for each in targets if f"recipe/{algo}/{each}" in self.files]
        return f"+recipe/{algo}=[{','.join(found)}]" if found else None
