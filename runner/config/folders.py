"""The `conf/` folders, and the files in them."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...common.imports import suggest
from ...contracts import ConfigError
from .registry import REGISTERED
from .yaml_files import read_yaml

BUILT_IN_FOLDER = Path(__file__).resolve().parents[2] / "conf"
GROUPS = ("algo", "env", "launcher", "experiment")
# The recipes that hold the general settings.
GENERAL_TARGETS = ("general", "general_large", "general_images")
SUFFIXES = (".yaml", ".yml")
# Hydra's name for an experiment file that is given by its path.
GIVEN_FILE = "_file_"
NO_SEARCH_PATH = "it is not supported. Add a folder with --config-dir."


def config_folders(extra: Sequence[Path] = ()) -> list[Path]:
    """The built-in folder, the given ones, and `conf/` in the working directory."""
    for folder in extra:
        if not folder.is_dir():
            raise ConfigError(f"{folder} is not a folder.", "--config-dir")
    local = [Path("conf")] if Path("conf").is_dir() else []
    return with_built_in([*extra, *local])


def short_path(path: Path) -> Path:
    """Relative to the working directory, if it lies below that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def with_built_in(folders: Sequence[Path]) -> list[Path]:
    """The built-in folder comes first. That of another checkout takes its place."""
    copies = (f for f in folders if (f / "config.yaml").is_file() and (f / "schema.json").is_file())
    return list(dict.fromkeys(f.resolve() for f in (next(copies, BUILT_IN_FOLDER), *folders)))


def index_files(folders: Sequence[Path]) -> dict[str, Path]:
    """Each file by its name for Hydra, such as `env/hopper`. None may go unused or be hidden."""
    files: dict[str, Path] = {}
    by_lowercase: dict[str, Path] = {}  # A choice may be typed in any letter case.
    for folder in folders:
        for path in _files_in(folder):
            name = path.relative_to(folder).with_suffix("").as_posix()
            if path.suffix not in SUFFIXES:
                raise ConfigError(f"{path} would be skipped. End its name in .yaml.")
            if not re.fullmatch(r"[\w./-]+", name, re.ASCII):
                raise ConfigError(f"{path} cannot be chosen. Use a-z, 0-9, _ and - in its name.")
            if other := by_lowercase.get(name.lower()):
                raise ConfigError(
                    f"{path} would be shadowed by {other}. Rename it; to build on the "
                    "other file, name that one in `defaults`."
                )
            files[name] = by_lowercase[name.lower()] = path
    _check_recipes(files)
    return files


def _files_in(folder: Path) -> list[Path]:
    """Folders of other names are left alone: they may serve `defaults` lists or other programs."""
    found = list(folder.glob("config.*"))
    for child in sorted(folder.glob("*/")):
        for meant in difflib.get_close_matches(child.name.lower(), (*GROUPS, "recipe"), 1, 0.8):
            found += (inside := sorted(child.rglob("[!.]*")))
            if meant != child.name and any(each.suffix in SUFFIXES for each in inside):
                raise ConfigError(f"{child} would be skipped. Call it {meant}.")
    return [each for each in found if each.suffix.lower() in SUFFIXES]


def choices(files: Mapping[str, Path], group: str) -> list[str]:
    names = [name.removeprefix(f"{group}/") for name in files if name.startswith(f"{group}/")]
    return sorted({*names, *(REGISTERED if group == "algo" else ())})


def _check_recipes(files: dict[str, Path]) -> None:
    algos, envs = choices(files, "algo"), choices(files, "env")
    families = (read_yaml(files[f"env/{env}"]).get("family") for env in envs)
    targets = {*envs, *GENERAL_TARGETS}
    for recipe in choices(files, "recipe"):
        algo, _, target = recipe.partition("/")
        if target not in targets:
            targets.update(str(family) for family in families if family)
        if not target:
            cause = "a recipe is recipe/<algo>/<env or family>.yaml."
        elif algo not in algos:
            cause = f"no algorithm is called {algo}. {suggest(algo, algos)}"
        elif target not in targets:
            cause = f"no env or family is called {target}. {suggest(target, targets)}"
        else:
            continue
        raise ConfigError(f"{files[f'recipe/{recipe}']} would never be used: {cause}")
