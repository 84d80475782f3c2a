"""The config's dataclasses as a JSON Schema, and a schema's keys and defaults as data."""

import ast
import dataclasses
import functools
import inspect
import itertools
import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import to_jsonable_python
from pydantic_core.core_schema import DataclassSchema

from ..config.defaults import defaults_of, sections_of
from ..config.registry import BUILT_IN, config_class
from ..config.schema import RunConfig
from ..config.sweep_schema import SweepConfig
from ..config.trees import Keys
from ..config.yaml_files import Tree

# YAML that drillbook reads as a value of any type, and an editor as text.
WRITTEN = {"$ref": "#/$defs/written"}
_WRITTEN_PATTERN = r"\$\{|^\?\?\?$|^[-+]?[0-9][0-9_]*(\.[0-9_]*)?([eE][-+]?[0-9]+)?$"
_OF_RECURRENCE = ("algo.network.memory", "algo.network.memory_size", "algo.sequence_length")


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
    keys["sweep"] = {"description": "Makes an experiment a sweep.", "default": None} | _section(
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


def refused_keys(name: str) -> set[str]:
    """Those that a built-in algorithm has, as a run's config.yaml does, but that it cannot use."""
    config: type = config_class(name, None)
    network = sections_of(config).get("network")
    keys = {f"algo.network.{key}" for key in getattr(network, "refused", ())}
    return keys | set(_OF_RECURRENCE if getattr(config, "refuses_memory", None) else ())


def _algo(name: str) -> Tree:
    section = _section(config_class(name, None))
    if "algo.network.memory" in refused_keys(name):
        every_key(section)["network", "memory"]["anyOf"] = [{"const": "none"}, WRITTEN]
    return section


class _WithHelp(GenerateJsonSchema):
    def dataclass_schema(self, schema: DataclassSchema) -> JsonSchemaValue:
        node = super().dataclass_schema(schema)
        texts, defaults = _descriptions(schema["cls"]), defaults_of(schema["cls"])
        for name, key in node["properties"].items():
            key["description"] = texts.get(name, "")
            key |= {"default": to_jsonable_python(defaults[name])} if name in defaults else {}
        return {"properties": node["properties"]}


def _section(cls: Any) -> Tree:
    schema = TypeAdapter(cls).json_schema(schema_generator=_WithHelp)
    return _for_yaml(schema, schema.pop("$defs", {}))


def _for_yaml(node: Tree, sections: Tree) -> Tree:
    """Pydantic's schema with each section in place, no key required, and `WRITTEN` allowed."""
    own = {key: node[key] for key in ("description", "default") if key in node}
    kind = {key: each for key, each in node.items() if key not in (*own, "title")}
    if "$ref" in kind or "properties" in kind:
        section = sections.get(kind.get("$ref", "").rpartition("/")[2], kind)
        # A section's default value may depart from its class's defaults.
        defaults = {name: {"default": each} for name, each in own.pop("default", {}).items()}
        keys = {
            name: _for_yaml(key | defaults.get(name, {}), sections)
            for name, key in section["properties"].items()
        }
        return own | {"type": "object", "additionalProperties": False, "properties": keys}
    for part in kind.keys() & {"items", "additionalProperties"}:
        kind[part] = {} if kind[part] is True else _for_yaml(kind[part], sections)
    if kind in ({}, {"type": "string"}):
        return own | kind
    members = [_for_yaml(each, sections) for each in kind.get("anyOf", ())]
    return own | {
        "anyOf": [*([each.get("anyOf", [each])[0] for each in members] or [kind]), WRITTEN]
    }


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
