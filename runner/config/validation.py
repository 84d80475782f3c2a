"""Turns a tree of values into the typed config, or says in one message what is wrong."""

import copy
import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ...algos.config import AlgoConfig
from ...contracts import ConfigError
from ...envs.tasks import is_team
from .declared import as_declared
from .defaults import defaults_of, schema_with
from .explanations import UNKNOWN_KEY, explain, not_a_section, path_in
from .references import environment_hidden, resolve
from .registry import config_class
from .scalars import plain
from .schema import RunConfig
from .trees import depth, leaves
from .yaml_files import Tree, dump_yaml
from .yaml_limits import MAX_BYTES, MAX_DEPTH, MAX_VALUES, TOO_DEEP, check_shape

_OF_THE_CLASS = "(the default of the algorithm's class)"


@dataclasses.dataclass(frozen=True, kw_only=True)
class UncheckedAlgo(AlgoConfig):
    """Stands in for the config of a user's algorithm, whose class is not to be imported."""

    keys: Tree


def validate(tree: Tree) -> RunConfig:
    """Fill in the defaults, resolve the interpolations and check every value."""
    tree = _with_learner_for_teams(tree)
    algo: type = config_class(*_algo_named(tree))
    schema = schema_with(algo)
    return _typed(schema, resolve(_merged(defaults_of(schema), tree)), tree)


def validate_as_data(tree: Tree) -> RunConfig:
    """Like `validate`, but it imports none of the user's code and reads no variable."""
    tree = _with_learner_for_teams(tree)
    name, entry_point = _algo_named(tree)
    is_users = entry_point is not None or bool({":", "."} & set(name))
    algo: type = UncheckedAlgo if is_users else config_class(name, None)
    schema = schema_with(algo)
    given = copy.deepcopy(_merged(defaults_of(schema), tree))
    for key in re.findall(r"\$\{algo\.(\w+)\}", repr(tree)) if is_users else ():
        given["algo"].setdefault(key, _OF_THE_CLASS)
    with environment_hidden():
        values = resolve(given)
    if is_users:
        keys = values["algo"]
        values["algo"] = {key: keys.pop(key, None) for key in ("name", "entry_point")}
        values["algo"]["keys"] = keys
    return _typed(schema, values, tree)


def _with_learner_for_teams(tree: Tree) -> Tree:
    """PPO for several agents is IPPO."""
    if _algo_named(tree) != ("ppo", None):
        return tree
    algo, env = tree["algo"], tree["env"]
    if "agents" in algo or is_team(env.get("library"), env.get("entry_point")):
        return tree | {"algo": algo | {"name": "ippo"}}
    return tree


def _algo_named(tree: Tree) -> tuple[str, str | None]:
    for group in ("algo", "env"):
        if not isinstance(tree.get(group), dict):
            raise not_a_section(group, tree.get(group))
    entry_point = tree["algo"].get("entry_point")
    return str(tree["algo"].get("name")), None if entry_point is None else str(entry_point)


def _typed(schema: type, values: Tree, tree: Tree) -> RunConfig:
    values = as_declared(values, schema)
    while True:
        try:
            return RunConfig(**vars(_adapter(schema).validate_python(values)))
        except ValidationError as invalid:
            errors = invalid.errors()
            error = next((e for e in errors if e["type"] in UNKNOWN_KEY), errors[0])
            path = path_in(values, error["loc"])
            given = error["input"]
            is_choice = any(e["type"] == "literal_error" and e["input"] is given for e in errors)
            is_text = isinstance(given, str) and error["type"] not in UNKNOWN_KEY
            if is_text and ("${oc.env:" in given or _OF_THE_CLASS in given):
                _stand_in(values, path, given)
            elif is_text and is_choice and given != given.lower():
                _set(values, path, given.lower())
            else:
                raise explain(error, errors, path, schema, tree) from None


def to_document(config: RunConfig, tree: Tree) -> Tree:
    """The config as it is stored. What an environment variable gave stays a reference."""
    document = dataclasses.asdict(config)
    if isinstance(config.algo, UncheckedAlgo):
        document["algo"] |= document["algo"].pop("keys")
    reads_environment = "oc.env" in repr(tree)
    for path, written in leaves(tree).items():
        text = repr(written)
        # Any reference may lead to the variable, and an escaped one must stay escaped.
        if "oc.env" in text or "\\${" in text or (reads_environment and _refers_to_keys(text)):
            _set(document, path, plain(written))
    _refuse_unreadable(document)
    return document


def _refuse_unreadable(document: Tree) -> None:
    """Files, overrides and references that are each within the limits may pass them together."""
    for name, section in document.items():
        if depth(section) >= MAX_DEPTH:
            raise ConfigError(TOO_DEEP, name)
    if len(repr(document)) > MAX_VALUES:
        if len((text := dump_yaml(document)).encode()) > MAX_BYTES:
            raise ConfigError(f"a run's config.yaml may have at most {MAX_BYTES:,} bytes.")
        check_shape(text, "the run's config.yaml")


def _refers_to_keys(text: str) -> bool:
    return text.count("${") > text.count("${now:")


@functools.cache
def _adapter(schema: type) -> TypeAdapter[RunConfig]:
    return TypeAdapter(schema)


def _merged(defaults: Any, given: Any) -> Any:
    if not (isinstance(defaults, dict) and isinstance(given, dict)):
        # An empty section in YAML, as left by commenting its keys out, reads as null.
        return defaults if given is None and isinstance(defaults, dict) else given
    return defaults | {key: _merged(defaults.get(key), value) for key, value in given.items()}


def _set(tree: Any, path: Sequence[Any], value: Any) -> None:
    for key in path[:-1]:
        tree = tree.setdefault(key, {}) if isinstance(tree, dict) else tree[key]
    tree[path[-1]] = value


def _stand_in(values: Any, path: Sequence[Any], unknown: str) -> None:
    """For a value that a review cannot know: the variable's default, or else the key's."""
    if default := re.fullmatch(r'\$\{oc\.env:\w+,"?([\w.+-]+)"?\}', unknown):
        _set(values, path, None if default[1] == "null" else default[1])
    else:
        del functools.reduce(lambda node, key: node[key], path[:-1], values)[path[-1]]
