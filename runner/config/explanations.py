"""Turns pydantic's errors into one message that names the key, the cause and the fix."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import Any

from pydantic_core import ErrorDetails

from ...common.imports import suggest
from ...contracts import ConfigError
from .declared import allows_null
from .defaults import defaults_of, sections_of
from .folders import GROUPS
from .overrides import value_text
from .scalars import HOW_TO_WRITE_NUMBERS, as_text
from .trees import dotted, leaves
from .yaml_files import Tree, advice_on_joined_key

UNKNOWN_KEY = ("unexpected_keyword_argument", "invalid_key")


def wish_of(error: ErrorDetails) -> str:
    """What the value should be."""
    return error["msg"].removeprefix("Input should be ").split(", unable")[0]


def _written(tree: Any, path: Sequence[Any]) -> object:
    for key in path:
        if not (isinstance(tree, list) or (isinstance(tree, dict) and key in tree)):
            return "this value"
        tree = tree[key]
    return tree


def shown(value: object) -> str:
    text = as_text(value) if isinstance(value, str) and value else value_text(value)
    text = " ".join(text.split())
    return text if len(text) < 200 else f"{text[:200]}…"


def path_in(values: Any, location: Sequence[int | str]) -> list[int | str]:
    """The part of pydantic's location that is keys, without the names of union members."""
    path = []
    for key in location:
        if not (isinstance(values, dict) or (isinstance(values, list) and isinstance(key, int))):
            break
        path.append(key)
        values = values.get(key) if isinstance(values, dict) else values[int(key)]
    return path


def explain(
    error: ErrorDetails, errors: list[ErrorDetails], path: list[int | str], schema: type, tree: Tree
) -> ConfigError:
    key = dotted(path)
    if error["type"] in UNKNOWN_KEY:
        return _unknown_key(path, schema, tree)
    # Shown as written, so that a value from the environment is not printed.
    given = _written(tree, path)
    if error["type"] == "dataclass_type":
        return not_a_section(key, given)
    if error["type"] == "missing":
        return ConfigError("it has no default. Give it a value.", key)
    wish = " or ".join(wish_of(each) for each in errors if list(each["loc"][: len(path)]) == path)
    fix = _fix(error, given, allows_null(schema, path)) or f"It should be {wish}."
    return ConfigError(f"{shown(given)} is not valid. {fix}", key or None)


def _fix(error: ErrorDetails, given: object, is_optional: bool) -> str | None:
    """For the slips that the name of the type would not explain."""
    if isinstance(given, bool) and error["type"] == "string_type":
        return "It should be text. Put it in quotes."
    if not isinstance(given, str):
        return None
    if is_optional and given.lower() in ("none", "nil", "off", "no", ""):
        return "For no value, write null."
    if error["type"] == "dict_type" and (advice := advice_on_joined_key(given)):
        return f"{advice[0].upper()}{advice[1:]}."
    if error["type"] in ("int_parsing", "float_parsing") and re.search(r"^\W*\d", given):
        return f"It should be {wish_of(error)}. {HOW_TO_WRITE_NUMBERS}."
    return None


def _unknown_key(path: list[int | str], schema: type, tree: Tree) -> ConfigError:
    *parents, name = map(str, path)
    section = functools.reduce(lambda cls, key: sections_of(cls).get(key, cls), parents, schema)
    siblings = [each.name for each in dataclasses.fields(section)]
    hint = suggest(
        name, [*siblings, *(() if parents else GROUPS)], "".join(f"{p}." for p in parents)
    )
    elsewhere = [dotted(at) for at in leaves(defaults_of(schema)) if at[-1] == name]
    if "." in name:
        hint = "In a file, write each part of a dotted key on a line of its own, indented."
    elif elsewhere:
        hint = f"Did you mean {' or '.join(elsewhere)}?"
    elif parents == ["env"] and not hint.startswith("Did"):
        hint = f"The env's own arguments go under env.kwargs, as in env.kwargs.{name}."
    owner = f" for {tree['algo']['name']}" if parents[:1] == ["algo"] else ""
    return ConfigError(f"there is no such key{owner}. {hint}", dotted(path))


def not_a_section(key: str, given: object) -> ConfigError:
    if advice := advice_on_joined_key(str(given)):
        return ConfigError(f"{shown(given)}: {advice}.", key)
    if key in GROUPS:
        fix = f"In a file, choose it with `defaults: [override /{key}: {given}]`."
    else:
        fix = f"Set its keys, as in {key}.NAME=VALUE."
    return ConfigError(f"it is a section, and cannot be {shown(given)}. {fix}", key)
