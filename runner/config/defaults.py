"""The schema for one algorithm, and its defaults as a tree."""

import dataclasses
import functools
import typing

from .schema import RunConfig
from .yaml_files import Tree


@functools.cache
def schema_with(algo: type) -> type[RunConfig]:
    """`RunConfig`, whose `algo` section is of the given class."""
    fields = [("algo", algo)]
    return dataclasses.make_dataclass("Run", fields, bases=(RunConfig,), frozen=True, kw_only=True)


def defaults_of(schema: type) -> Tree:
    defaults: Tree = {}
    for each in dataclasses.fields(schema):
        value = (
            each.default if each.default_factory is dataclasses.MISSING else each.default_factory()
        )
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            defaults[each.name] = dataclasses.asdict(value)
        elif value is not dataclasses.MISSING:
            defaults[each.name] = value
        elif section := sections_of(schema).get(each.name):
            defaults[each.name] = defaults_of(section)
    return defaults


@functools.cache
def sections_of(schema: type) -> dict[str, type]:
    hints = typing.get_type_hints(schema).items()
    return {
        name: hint
        for name, hint in hints
        if isinstance(hint, type) and dataclasses.is_dataclass(hint)
    }
