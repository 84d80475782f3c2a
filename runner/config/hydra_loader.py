"""Hydra's loader over our folders. No other module imports from `hydra._internal`.

Hydra's public `compose` needs global state, and does not tell which file a value comes from.
"""

from collections.abc import Sequence
from pathlib import Path

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.defaults_list import DefaultsList, create_defaults_list
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.utils import setup_globals
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from ...contracts import ConfigError
from .folders import GIVEN_FILE, NO_SEARCH_PATH, SUFFIXES
from .overrides import parse_overrides
from .registry import REGISTERED
from .scalars import as_text
from .yaml_files import key_lines, read_text, read_yaml


class HydraLoader(ConfigLoaderImpl):
    def __init__(self, folders: Sequence[Path]) -> None:
        setup_globals()
        search_path = create_config_search_path(None)
        SourcesRegistry.instance().register(_FolderSource)
        for folder in reversed(folders):
            search_path.prepend("drillbook", f"{_FolderSource.scheme()}://{folder}")
        for name, path in REGISTERED.items():
            ConfigStore.instance().store(name, {"name": name, "entry_point": path}, group="algo")
        super().__init__(search_path)
        self._cached = CachingConfigRepository(self.repository)

    def defaults_list(self, selection: Sequence[str]) -> DefaultsList:
        overrides = parse_overrides(selection)
        return create_defaults_list(self._cached, "config", overrides, True, skip_missing=False)

    def has_group(self, name: str) -> bool:
        return any(isinstance(e, _FolderSource) and e.is_group(name) for e in self.get_sources())

    def path_of(self, name: str) -> Path | None:
        sources = (each for each in self.get_sources() if isinstance(each, _FolderSource))
        return next(filter(None, (source.find(name) for source in sources)), None)


class _FolderSource(FileConfigSource):
    """Hydra's file source with our reader. Its path may also be that of one experiment file."""

    @staticmethod
    def scheme() -> str:
        return "drillbook"

    def available(self) -> bool:
        return Path(self.path).exists()

    def is_config(self, config_path: str) -> bool:
        return self.find(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        path = self.find(config_path)
        assert path is not None
        tree = read_yaml(path)
        if isinstance(tree.get("hydra"), dict) and "searchpath" in tree["hydra"]:
            # Hydra would import the packages that it names.
            line = key_lines(path).get("hydra.searchpath", 1)
            raise ConfigError(f"{path}:{line}: hydra.searchpath: {NO_SEARCH_PATH}")
        # These always set top-level keys, so they need no `# @package _global_`.
        if config_path.startswith(("experiment/", "recipe/")):
            header: dict[str, str | None] = {"package": "_global_"}
        else:
            header = self._get_header_dict(read_text(path))
        # Hydra converts text to the types that it declares. Our own keys are read by `Layers`.
        its_own = OmegaConf.create(as_text(tree))
        return ConfigResult(self.provider, self.full_path(), its_own, header)

    def find(self, config_path: str) -> Path | None:
        if Path(self.path).is_file():
            return Path(self.path) if config_path == f"experiment/{GIVEN_FILE}" else None
        candidates = (Path(self.path, config_path + suffix) for suffix in ("", *SUFFIXES))
        return next(
            (each for each in candidates if each.suffix in SUFFIXES and each.is_file()), None
        )
