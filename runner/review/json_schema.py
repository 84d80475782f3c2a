"""The config's dataclasses as a JSON Schema, and a schema's keys and defaults as data."""

import ast
import dataclasses
import functools
import inspect
import itertools
import json
import types
import typing
from typing import Any

from pydantic import TypeAdapter

from ..config.references import Keys
from ..config.registry import BUILT_IN, config_class
from ..config.schema import RunConfig
from ..config.sweep_schema import SweepConfig
from ..config.yaml_files import Tree

# YAML that drillbook reads as a value of any type, and an editor as text.
WRITTEN = {"$ref": "#/$defs/written"}
_WRITTEN_PATTERN = r"\$\{|^\?\?\?$|^[-+]?[0-9][0-9_]*(\.[0-9_]*)?([eE][-+]?[0-9]+)?$"


@functools.cache
def current_schema() -> Tree:
    schema = _section(RunConfig)
    keys = schema["properties"]
    algos = {f"algo.{name}": _algo(name) for name in sorted(BUILT_IN)}
    users = {"type": "object", "required": ["entry_point"]}
    keys["algo"] = {
        "description": keys["algo"]["description"],
        "anyOf": [*({"$ref": f"#/$defs/{name}"} for name in algos), users],
    }
    keys["sweep"] = {"description": "Makes an experiment a sweep.", "default": None} | _type(
        SweepConfig | None
    )
    keys["defaults"] = {"description": "Groups to choose and files to build on.", "type": "array"}
    keys["hydra"] = {"description": "Hydra's own keys, such as `run.dir`.", "type": "object"}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A drillbook experiment, recipe or whole config",
        **schema,
        "$defs": {"written": {"type": "string", "pattern": _WRITTEN_PATTERN}, **algos},
    }


def as_json(node: Any, indent: str = "", name: str = "") -> str:
    """One line for each key of the config, so that a changed default is a changed line."""
    if not (isinstance(node, dict) and (name in ("properties", "$defs") or "properties" in node)):
        return json.dumps(node, ensure_ascii=False)
    inner = indent + "  "
    lines = [f"{inner}{json.dumps(key)}: {as_json(each, inner, key)}" for key, each in node.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def for_algo(schema: Tree, algo: Any) -> Tree:
    """The schema with this `algo` section's keys, of which a user's algorithm has none."""
    built_in = isinstance(algo, dict) and not algo.get("entry_point")
    section = schema["$defs"].get(f"algo.{algo.get('name')}") if built_in else None
    return schema | {"properties": schema["properties"] | {"algo": section or {}}}


def keys_of(node: Tree) -> dict[str, Tree]:
    """The keys of a section, also of one that may be null. A plain value has none."""
    sections = (each for each in (node, *node.get("anyOf", ())) if "properties" in each)
    return dict(next(sections, {}).get("properties", {}))


def every_key(node: Tree, path: Keys = ()) -> dict[Keys, Tree]:
    found: dict[Keys, Tree] = {}
    for name, child in keys_of(node).items():
        found |= {(*path, name): child} | every_key(child, (*path, name))
    return found


def with_defaults(node: Tree, tree: Tree) -> Tree:
    filled = dict(tree)
    for name, child in keys_of(node).items():
        if name not in tree and "default" in child:
            filled[name] = child["default"]
        given = filled.get(name)
        if "properties" in child and given is None and "default" not in child:
            given = {}
        if keys_of(child) and isinstance(given, dict):
            filled[name] = with_defaults(child, given)
    return filled


def refuses_memory(name: str) -> bool:
    return bool(getattr(config_class(name, None), "refuses_memory", None))


def _algo(name: str) -> Tree:
    section = _section(config_class(name, None))
    if refuses_memory(name):  # The key stays, because a run's config.yaml has it.
        every_key(section)["network", "memory"]["anyOf"] = [{"const": "none"}, WRITTEN]
    return section


def _section(cls: type, instance: object = None) -> Tree:
    """`instance` is the section's default value, which may depart from its class's defaults."""
    hints, descriptions = typing.get_type_hints(cls, include_extras=True), _descriptions(cls)
    keys = {}
    for each in dataclasses.fields(cls):
        default = (
            each.default if each.default_factory is dataclasses.MISSING else each.default_factory()
        )
        default = getattr(instance, each.name, default)
        key: Tree = {"description": descriptions.get(each.name, "")}
        is_section = dataclasses.is_dataclass(default) and not isinstance(default, type)
        if is_section and dataclasses.is_dataclass(hints[each.name]):
            keys[each.name] = key | _section(type(default), default)
            continue
        if default is not dataclasses.MISSING:
            key["default"] = TypeAdapter(Any).dump_python(default, mode="json")
        keys[each.name] = key | _type(hints[each.name])
    return {"type": "object", "additionalProperties": False, "properties": keys}


def _type(hint: Any) -> Tree:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return _section(hint)
    if hint is Any:
        return {}
    if origin in (typing.Union, types.UnionType):
        members = [each for part in map(_type, parts) for each in part.get("anyOf", [part])]
        return {"anyOf": [*(each for each in members if each != WRITTEN), WRITTEN]}
    if origin is dict:
        plain = {"type": "object", "additionalProperties": _type(parts[1])}
    elif origin is list:
        plain = {"type": "array", "items": _type(parts[0])}
    else:
        plain = dict(sorted(TypeAdapter(hint).json_schema().items()))
    return plain if plain == {"type": "string"} else {"anyOf": [plain, WRITTEN]}


def _descriptions(cls: type) -> dict[str, str]:
    """The docstring under each field."""
    found = {}
    for base in filter(dataclasses.is_dataclass, reversed(cls.__mro__)):
        for field, after in itertools.pairwise(_body(base)):
            match field, after:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


@functools.cache
def _body(cls: type) -> list[ast.stmt]:
    (definition,) = ast.parse(inspect.getsource(cls)).body
    assert isinstance(definition, ast.ClassDef)
    return definition.body
