"""Composes the config files through Hydra, with the recipes that fit."""

import contextlib
import functools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ...common.imports import suggest
from ...contracts import ConfigError
from .declared import with_texts_as_written
from .folders import (
    GIVEN_FILE,
    GROUPS,
    NO_SEARCH_PATH,
    choices,
    index_files,
    short_path,
)
from .hydra_limits import refuse_if_unused
from .hydra_loader import HydraLoader
from .inheritance import Inheritance
from .layers import Layer, Layers, merge, without_initial_values
from .logged_data import wants_no_env, with_source_data
from .naming import Subject, algo_of, env_of, refuse_overruled_choice, without_replaced_preset
from .overrides import apply_values, override_line, parse_overrides
from .references import refuse_unbounded
from .scalars import as_text
from .schema import RunConfig
from .source_networks import with_source_networks
from .trees import dotted, leaves
from .validation import validate
from .without_training import without_learners_keys
from .yaml_files import Tree, key_lines, read_text, read_yaml

COMMAND_LINE = "the command line"
# By all that went into them. Hydra is slow to compose its section, and few jobs differ in it.
_HYDRA_SECTIONS: dict[tuple[str, ...], Tree] = {}


@dataclass(frozen=True)
class Composition:
    """One job's values, not yet resolved or validated."""

    tree: Tree
    # Hydra's own section, with `runtime.choices`.
    hydra: Tree
    # What Hydra was asked for, and the values that were then set on top.
    selection: tuple[str, ...]
    values: tuple[Override, ...]
    layers: tuple[Layer, ...]
    # What a folder's name calls the algorithm and the env.
    titles: dict[str, str]


class Composer:
    # Only an import can tell what a user's class inherits.
    imports_learners = True

    def __init__(
        self,
        folders: Sequence[Path],
        file: Path | None = None,
        read: Callable[[Path], Tree] = read_yaml,
        opens_envs: bool = False,
    ) -> None:
        """`file` is an experiment, or a whole config that stands in for all the other files.

        With `opens_envs`, an env may be made once, to choose the general settings by its spaces.
        """
        self.files, self._read = index_files(folders), read
        self._whole_config: Layer | None = None
        self._file_picks: list[str] = []
        tree = read(file) if file else {}
        if file and not tree:
            raise _sets_nothing(file)
        if file and _is_whole_config(tree):
            self._whole_config = Layer(GIVEN_FILE, "", tree, file)
        elif file:
            self.files[f"experiment/{GIVEN_FILE}"] = file
            self._file_picks = [f"+experiment={GIVEN_FILE}"]
            folders = [*folders, file.absolute()]
        self.loader = HydraLoader(folders)
        self._layers = Layers(self.loader)
        self._inheritance = Inheritance(
            self.files, lambda *picks: self._select(picks)[0], self.imports_learners, opens_envs
        )

    def compose(self, lines: Sequence[str]) -> Composition:
        picks, values = list(self._file_picks), []
        for override in parse_overrides(lines):
            if override.key_or_group in GROUPS and not isinstance(override.value(), dict):
                picks.append(self._pick(override))
            elif override.key_or_group == "hydra.searchpath":
                raise ConfigError(NO_SEARCH_PATH, override.key_or_group)
            elif override.is_hydra_override() or self._is_users_group(override):
                picks.append(_for_hydra(override))
            else:
                values.append(override)
        selection = tuple(dict.fromkeys(reversed(picks)))[::-1]
        typed = {dotted(at) for each in values for at in leaves(each.value(), (each.key_or_group,))}
        layers, chosen = self._select(selection)
        if any(pick.startswith("algo=") for pick in selection):
            layers = without_learners_keys(layers, str(chosen["algo"]))
        composed = functools.partial(self._composed, selection, chosen, values, typed)
        composition, algo, env = composed(layers)
        # Which recipes fit is known only now.
        if not self._whole_config:
            with _placed(layers, typed):
                more = self._inheritance.applied(layers, composition.tree, algo, env)
                more = with_source_networks(more, composition.tree, self._read)
                more = with_source_data(more, composition.tree, self._read)
            composition = composition if more == layers else composed(more)[0]
            if wants_no_env(composition.tree, layers, [*picks, *typed], self._read):
                return self.compose([*lines, "env=none"])
        if self._whole_config and "launcher.num_cpu" in typed and "launcher.threads" not in typed:
            # They were settled for the old ranks.
            composition.tree["launcher"].pop("threads", None)
        return composition

    def _composed(
        self,
        selection: tuple[str, ...],
        chosen: dict[str, str | None],
        values: Sequence[Override],
        typed: Collection[str],
        layers: list[Layer],
    ) -> tuple[Composition, Subject, Subject]:
        with _placed(layers):
            # Already here, because OmegaConf follows references even while it merges.
            refuse_unbounded(merge(layers))
        hydra = self._hydra_section(selection, layers) | {"runtime": _runtime(chosen)}
        tree = _values_of(layers, values)
        if tree.get("init_from"):
            layers = list(map(without_initial_values, layers))
            tree = _values_of(layers, values)
        with _placed(layers, typed):
            for group in {"algo", "env"} & {pick.partition("=")[0] for pick in selection}:
                refuse_overruled_choice(group, tree, layers, typed)
            if (left := without_replaced_preset(layers, tree, self.files)) != layers:
                layers, tree = left, _values_of(left, values)
            env = env_of(tree, layers, chosen["env"], typed, self.files)
        algo = algo_of(tree, layers, chosen["algo"])
        titles = {"algo": algo.title, "env": env.title}
        return Composition(tree, hydra, selection, tuple(values), tuple(layers), titles), algo, env

    def validate(self, composition: Composition) -> RunConfig:
        return validate(composition.tree)

    def origin(self, composition: Composition, key: str) -> str | None:
        """The override, or else the file and line, that set a key last."""
        for override in composition.values:
            for path in leaves(override.value(), (override.key_or_group,)):
                if f"{key}.".startswith(f"{dotted(path)}.") or dotted(path).startswith(f"{key}."):
                    return COMMAND_LINE
        return _place_of(key, composition.layers)

    def hydra_config(self, selection: Sequence[str]) -> DictConfig:
        with self._explained(selection):
            try:
                return self.loader.load_configuration("config", list(selection), RunMode.RUN)
            except KeyError as error:
                raise ConfigError(f"{error} is not set. Set it.", "hydra.job.env_copy") from None

    def _select(self, selection: tuple[str, ...]) -> tuple[list[Layer], dict[str, str | None]]:
        with self._explained(selection):
            layers, chosen = self._layers.of(selection)
        if self._whole_config:
            layers = [*(each for each in layers if "hydra" in each.tree), self._whole_config]
            chosen = chosen | {"algo": None, "env": None}
        return layers, chosen

    def _hydra_section(self, selection: Sequence[str], layers: Sequence[Layer]) -> Tree:
        sources = (
            *(f"{each.name}: {each.tree['hydra']}" for each in layers if "hydra" in each.tree),
            *(each for each in selection if each.lstrip("+~").startswith("hydra")),
        )
        if sources not in _HYDRA_SECTIONS:
            section = cast(Tree, OmegaConf.to_container(self.hydra_config(selection).hydra))
            unused = ("help", "hydra_help", "hydra_logging", "job_logging", "overrides")
            if section["job"]["name"] in ("???", "UNKNOWN_NAME"):
                section["job"]["name"] = "drillbook"
            _refuse_unused_keys(section, selection, layers)
            _HYDRA_SECTIONS[sources] = {k: v for k, v in section.items() if k not in unused}
        return _HYDRA_SECTIONS[sources]

    @contextlib.contextmanager
    def _explained(self, selection: Sequence[str]) -> Iterator[None]:
        """Puts Hydra's errors into one line, with the place in the chosen file."""
        try:
            yield
        except MissingConfigException as error:
            missing = str(error.missing_cfg_file)
            group, _, name = missing.partition("/")
            hint = suggest(name, choices(self.files, group)) if group in GROUPS else ""
            if name.partition("/")[0] in GROUPS:
                hint = f"Write `override /{name.replace('/', ': ', 1)}`."
            place = self._place(selection, "defaults")
            raise ConfigError(f"{place}there is no {missing}. {hint}".strip()) from None
        except RecursionError:
            place = self._place(selection, "defaults")
            raise ConfigError(f"{place}the file builds on itself. Drop that entry.") from None
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            cause = " ".join((str(error) or str(error.__cause__)).splitlines()[:3])
            place = self._place(selection, "hydra" if "hydra" in cause else "defaults")
            raise ConfigError(place + re.sub(r"\s+", " ", cause)) from None

    def _place(self, selection: Sequence[str], key: str) -> str:
        for pick in reversed(selection):
            path = self.files.get(pick.lstrip("+").replace("=", "/", 1))
            if path and (line := key_lines(path).get(key)):
                return f"{short_path(path)}:{line}: {key}: "
        return ""

    def _is_users_group(self, override: Override) -> bool:
        """As in `+eval=quick` for conf/eval/quick.yaml."""
        group = override.key_or_group
        is_choice = "." not in group and not isinstance(override.value(), dict | list)
        return is_choice and not self._whole_config and self.loader.has_group(group)

    def _pick(self, override: Override) -> str:
        group, value = override.key_or_group, as_text(override.value())
        if self._whole_config:
            raise ConfigError(
                f"{self._whole_config.path} is a whole config. Set single keys.", group
            )
        known = {name.lower(): name for name in choices(self.files, group)}
        name = str(value).lower().removesuffix(".yaml").removesuffix(".yml")
        if name not in known:
            hint = suggest(name, known.values())
            if group == "env" and "-v" in name:
                hint += f" For a Gymnasium id, write env.id={value}."
            raise ConfigError(f"no {group} is called {value}. {hint}", group)
        if (path := self.files.get(f"{group}/{known[name]}")) and not read_text(path).strip():
            raise _sets_nothing(path)
        # Hydra takes only text for a choice, and would read a name like 2024 as a number.
        return override_line(f"{'+' if group == 'experiment' else ''}{group}", known[name])


@contextlib.contextmanager
def _placed(layers: Sequence[Layer], typed: Collection[str] = ()) -> Iterator[None]:
    """Has an error name the file and line that set its key."""
    try:
        yield
    except ConfigError as error:
        place = None if error.key in typed else _place_of(str(error.key), layers)
        raise ConfigError(f"{place}: {error}") if place else error from None


def _refuse_unused_keys(hydra: Tree, selection: Sequence[str], layers: Sequence[Layer]) -> None:
    for pick in (each for each in parse_overrides(selection) if each.is_hydra_override()):
        for path, value in leaves(pick.value(), (pick.key_or_group,)).items():
            refuse_if_unused(dotted(path), value, hydra)
    with _placed(layers):
        for layer in (each for each in layers if each.name.startswith("hydra/") and not each.path):
            group, _, choice = layer.name.rpartition("/")
            if group != "hydra" and choice != "default":
                refuse_if_unused(group, choice, hydra)
        for layer in (each for each in layers if "hydra" in each.tree):
            for path, value in leaves(layer.tree["hydra"], ("hydra",)).items():
                refuse_if_unused(dotted(path), value, hydra)


def _sets_nothing(path: Path) -> ConfigError:
    return ConfigError(f"{short_path(path)}: the file is empty. Save it first, or leave it out.")


def _place_of(key: str, layers: Sequence[Layer]) -> str | None:
    return next(filter(None, (layer.place_of(key) for layer in reversed(layers))), None)


def _is_whole_config(tree: Tree) -> bool:
    algo, env = tree.get("algo"), tree.get("env")
    if {"defaults", "hydra"} & tree.keys() or not (
        isinstance(algo, dict) and isinstance(env, dict)
    ):
        return False
    return "name" in algo and bool({"id", "entry_point"} & env.keys())


def _values_of(layers: Sequence[Layer], overrides: Sequence[Override]) -> Tree:
    tree = {key: value for key, value in merge(layers).items() if key != "hydra"}
    values: Tree = with_texts_as_written(apply_values(tree, overrides), RunConfig)
    return values


def _for_hydra(override: Override) -> str:
    """Hydra reads the line again, and would make a number of a folder called 2024_01_05."""
    if override.is_delete():
        return str(override.input_line)
    return override_line(override.get_key_element(), as_text(override.value()))


def _runtime(chosen: dict[str, str | None]) -> Tree:
    return {"choices": dict(chosen), "cwd": str(Path.cwd())}
