"""Which env and algorithm a config really runs. Recipes and the folder's name follow from them."""

import contextlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...common.handover import FACTORY
from ...contracts import ConfigError
from .folders import BUILT_IN_FOLDER, choices
from .layers import Layer, merge
from .references import value_of
from .trees import ENV_NAMES
from .yaml_files import Tree, read_yaml

_LONGEST_TITLE = 40
# The members of our families that have no file of their own.
_RELATIVES = {
    ("gymnasium", "mujoco"): r"(Ant|Humanoid\w*|Inverted\w*Pendulum|Pusher|Reacher|Swimmer)-v\d",
    ("robotics", "fetch"): r"Fetch\w+-v\d",
    ("robotics", "ant_maze"): r"AntMaze_\w+-v\d",
}


@dataclass(frozen=True)
class Subject:
    """An env or an algorithm."""

    # For a folder's name.
    title: str
    # The choices whose recipes apply to it, from the weakest on.
    presets: tuple[str, ...] = ()


def without_replaced_preset(
    layers: Sequence[Layer], tree: Tree, files: Mapping[str, Path]
) -> list[Layer]:
    """What our file says of its env does not hold for that of another file, named over it."""
    own = [each for each in layers if each.name.startswith("env/")]
    are_ours = all(each.path and each.path.is_relative_to(BUILT_IN_FOLDER) for each in own)
    name = _name_of(_section(tree, "env"))
    if not are_ours or _name_of(_preset(layers, "env")) in (None, name):
        return list(layers)
    for preset in _env_files(files).values():
        if name and _name_of(preset) == name:
            maker = {key: preset[key] for key in ("library", "batched") if key in preset}
            stand_in = replace(own[-1], tree={"env": maker}, path=None)
            return [
                stand_in if each is own[-1] else each for each in layers if each not in own[:-1]
            ]
    return list(layers)


def env_of(
    tree: Tree,
    layers: Sequence[Layer],
    chosen: str | None,
    typed: Collection[str],
    files: Mapping[str, Path],
) -> Subject:
    """Also puts its family into `tree`, in the place of one that was said of another env."""
    env, preset = _section(tree, "env"), _preset(layers, "env")
    written = name = _name_of(env)
    if name and "${" in name:
        with contextlib.suppress(ConfigError):  # Validation tells of it, and knows the defaults.
            name = str(value_of(tree, "env", "id" if env.get("id") else "entry_point"))
    is_chosen = name is None or _name_of(preset) == name
    like = {} if is_chosen else _files_of(env | {"id": name}, files)

    sections = [preset, *(_section(e.tree, "env") for e in layers if not e.name.startswith("env/"))]
    source = next((each for each in reversed(sections) if "family" in each), None)
    if "env.family" not in typed and (source is None or _name_of(source) not in (None, written)):
        family = None if is_chosen else _family_of(str(name), env, like)
        if family or source:
            env["family"] = family

    if chosen and is_chosen:
        return Subject(chosen, (chosen,))
    named = [choice for choice, each in like.items() if _name_of(each)][:1]
    # A choice such as env=atari names no env, and so holds for any.
    is_open = chosen and not _name_of(preset) and all(e.path for e in layers if e.package == "env")
    return Subject(_title(written), (*named, *([str(chosen)] if is_open else [])))


def algo_of(tree: Tree, layers: Sequence[Layer], chosen: str | None) -> Subject:
    name, preset = _section(tree, "algo").get("name"), _preset(layers, "algo")
    # One such as algo=her is more than its learner, and stays what it is over another.
    if chosen and (preset.get("name") == name or preset.keys() - {"name", "entry_point"}):
        return Subject(chosen, (chosen,))
    return Subject(_title(name), (str(name),))


def refuse_overruled_choice(
    group: str, tree: Tree, layers: Sequence[Layer], typed: Collection[str]
) -> None:
    """For a choice on the command line, over which an experiment would name its own."""
    keys = ENV_NAMES if group == "env" else ("name",)
    preset, final = _preset(layers, group), _section(tree, group)
    if not any(map(preset.get, keys)) or any(f"{group}.{key}" in typed for key in keys):
        return
    for key in keys:
        if final.get(key) not in (None, preset.get(key)):
            raise ConfigError(
                f"it names {final[key]}, so {group}= would have no effect. Set {group}.{key} "
                "instead, or take it out of the file.",
                f"{group}.{key}",
            )


def _section(tree: Tree, group: str) -> Tree:
    section = tree.get(group)
    return section if isinstance(section, dict) else {}


def _preset(layers: Sequence[Layer], group: str) -> Tree:
    return _section(merge([each for each in layers if each.name.startswith(f"{group}/")]), group)


def _name_of(env: Tree) -> str | None:
    return next((str(env[key]) for key in ENV_NAMES if env.get(key)), None)


def _env_files(files: Mapping[str, Path]) -> dict[str, Tree]:
    return {choice: read_yaml(files[f"env/{choice}"]) for choice in choices(files, "env")}


def _files_of(env: Tree, files: Mapping[str, Path]) -> dict[str, Tree]:
    """Those that name this env, the closest first, and then those for all of its library."""

    def distance(preset: Tree) -> tuple[bool, bool, bool]:
        kwargs = _section(preset, "kwargs").items()
        has_other_kwargs = any(_section(env, "kwargs").get(key) != each for key, each in kwargs)
        return not _name_of(preset), bool(preset.get("wrappers")), has_other_kwargs

    found = {
        choice: preset
        for choice, preset in _env_files(files).items()
        if preset.get("library", "gymnasium") == env.get("library", "gymnasium")
        and (_task(preset) == _task(env) or _is_for_a_library(preset, files[f"env/{choice}"]))
    }
    return dict(sorted(found.items(), key=lambda item: distance(item[1])))


def _family_of(name: str, env: Tree, like: Mapping[str, Tree]) -> Any:
    for (library, family), pattern in _RELATIVES.items():
        if env.get("library", "gymnasium") == library and re.fullmatch(pattern, name):
            return family
    return next((each["family"] for each in like.values() if "family" in each), None)


def _is_for_a_library(preset: Tree, path: Path) -> bool:
    return not _name_of(preset) and path.is_relative_to(BUILT_IN_FOLDER)


def _task(env: Tree) -> str:
    """The same for each version of an env, and each spelling of a game or an import path."""
    return re.sub(r"^ALE/|-v\d+$|_", "", str(_name_of(env))).replace(":", ".").lower()


def _title(name: Any) -> str:
    # What a variable holds stays out of a folder's name too.
    return re.sub(r"[^\w-]+", "_", str(name).removeprefix(FACTORY))[-_LONGEST_TITLE:].strip("_")
