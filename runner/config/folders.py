"""The `conf/` folders, as a source for Hydra."""

from collections.abc import Sequence
from pathlib import Path

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from ...contracts import ConfigError
from ...envs.imports import suggest
from ..registry import REGISTERED
from .yaml_files import read_text, read_yaml

BUILT_IN_FOLDER = Path(__file__).resolve().parents[2] / "conf"
GROUPS = ("algo", "env", "launcher", "experiment")
SUFFIXES = (".yaml", ".yml")


def config_folders(extra: Sequence[Path] = ()) -> list[Path]:
    """The built-in folder, the given ones, and `conf/` in the working directory."""
    for folder in extra:
        if not folder.is_dir():
            raise ConfigError(f"{folder} is not a folder.", "--config-dir")
    local = [Path("conf")] if Path("conf").is_dir() else []
    return list(dict.fromkeys(each.resolve() for each in (BUILT_IN_FOLDER, *extra, *local)))


def index_files(folders: Sequence[Path]) -> dict[str, Path]:
    """Each file by its name for Hydra, such as `env/hopper`. None may go unused or be hidden."""
    files: dict[str, Path] = {}
    for folder in folders:
        for group in (*GROUPS, "recipe"):
            for path in sorted((folder / group).rglob("[!.]*")):
                if path.suffix not in SUFFIXES:
                    continue
                name = path.relative_to(folder).with_suffix("").as_posix()
                if name in files:
                    raise ConfigError(
                        f"{path} would be shadowed by {files[name]}. Rename it; to build on the "
                        "other file, name that one in `defaults`."
                    )
                files[name] = path
        for plural in ("recipes", "experiments"):
            if (folder / plural).is_dir():
                raise ConfigError(f"{folder / plural} would be skipped. Call it {plural[:-1]}.")
    _check_recipes(files)
    return files


def choices(files: dict[str, Path], group: str) -> list[str]:
    names = [name.removeprefix(f"{group}/") for name in files if name.startswith(f"{group}/")]
    return sorted({*names, *(REGISTERED if group == "algo" else ())})


def _check_recipes(files: dict[str, Path]) -> None:
    algos, envs = choices(files, "algo"), choices(files, "env")
    targets = set(envs)
    for recipe in choices(files, "recipe"):
        algo, _, target = recipe.partition("/")
        if target not in targets:
            targets |= {str(read_yaml(files[f"env/{env}"]).get("family")) for env in envs} - {
                "None"
            }
        if not target:
            cause = "a recipe is recipe/<algo>/<env or family>.yaml."
        elif algo not in algos:
            cause = f"no algorithm is called {algo}. {suggest(algo, algos)}"
        elif target not in targets:
            cause = f"no env or family is called {target}. {suggest(target, targets)}"
        else:
            continue
        raise ConfigError(f"{files[f'recipe/{recipe}']} would never be used: {cause}")


class FolderSource(FileConfigSource):
    """Hydra's file source with our reader. It also finds `.yml` files."""

    @staticmethod
    def scheme() -> str:
        return "drillbook"

    def is_config(self, config_path: str) -> bool:
        return self._find(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        path = self._find(config_path)
        assert path is not None
        config = OmegaConf.create(read_yaml(path))
        # These always set top-level keys, so they need no `# @package _global_`.
        if config_path.startswith(("experiment/", "recipe/")):
            header: dict[str, str | None] = {"package": "_global_"}
        else:
            header = self._get_header_dict(read_text(path))
        return ConfigResult(self.provider, self.full_path(), config, header)

    def _find(self, config_path: str) -> Path | None:
        candidates = (Path(self.path, config_path + suffix) for suffix in ("", *SUFFIXES))
        return next(
            (each for each in candidates if each.suffix in SUFFIXES and each.is_file()), None
        )
