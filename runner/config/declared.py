"""Reads each value as what its key declares it to be, or refuses one that may mean two things."""

import dataclasses
import functools
import re
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any

from ...contracts import ConfigError
from .scalars import Spelled, doubt_about, plain
from .trees import dotted

_POINT_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.000")


def with_texts_as_written(value: Any, hint: Any) -> Any:
    """Under a key that takes text, `1.10` is not the number 1.1."""
    if isinstance(value, dict):
        return {k: with_texts_as_written(v, _hint_inside(hint, k)) for k, v in value.items()}
    if isinstance(value, list):
        return [with_texts_as_written(each, _hint_inside(hint, 0)) for each in value]
    kinds = _members(hint)
    takes_text = str in kinds and not {int, float} & set(kinds)
    # Where null is allowed too, None stays in doubt.
    if isinstance(value, Spelled) and takes_text and value.text != "None":
        return value.text
    return value


def as_declared(value: Any, hint: Any, path: tuple[Any, ...] = ()) -> Any:
    """Plain values. Pydantic judges them next, and would take true for 1."""
    if isinstance(value, dict):
        return {k: as_declared(v, _hint_inside(hint, k), (*path, k)) for k, v in value.items()}
    if isinstance(value, list):
        inside = _hint_inside(hint, 0)
        return [as_declared(each, inside, (*path, at)) for at, each in enumerate(value)]
    if fault := _fault(value := with_texts_as_written(value, hint), _members(hint)):
        raise ConfigError(fault, dotted(path))
    return plain(value)


def allows_null(schema: type, path: Sequence[Any]) -> bool:
    return types.NoneType in _members(functools.reduce(_hint_inside, path, schema))


def _fault(value: Any, kinds: tuple[Any, ...]) -> str | None:
    text = value.text if isinstance(value, Spelled) else value
    if isinstance(value, bool) and bool not in kinds and (int in kinds or float in kinds):
        return f"{str(value).lower()} is not valid. It should be a number."
    if isinstance(text, str) and int in kinds and _POINT_OR_THOUSANDS.fullmatch(text):
        if not isinstance(value, Spelled):  # It may be a variable's, which is not printed.
            return "its point may mark decimals or thousands. Write the number without one."
        small = text.removesuffix(".000")
        return f"{text} may be {small} or {small}000. Write one of the two."
    is_open = Any in kinds or (str in kinds and types.NoneType in kinds)
    return doubt_about(value) if isinstance(value, Spelled) and is_open else None


@functools.cache
def _members(hint: Any) -> tuple[Any, ...]:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return _members(parts[0])
    if origin in (typing.Union, types.UnionType):
        return tuple(each for part in parts for each in _members(part))
    return (hint,)


@functools.cache
def _hint_inside(hint: Any, key: Any) -> Any:
    """None for a key that the schema lacks, which is left for pydantic to refuse."""
    for member in _members(hint):
        origin, parts = typing.get_origin(member) or member, typing.get_args(member)
        if isinstance(member, type) and dataclasses.is_dataclass(member):
            return _hints(member).get(key)
        if origin in (Any, dict, list, tuple):
            return parts[-1 if origin is dict else 0] if parts else Any
    return None


_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)
