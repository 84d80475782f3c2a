"""Turns Python's own values into overrides."""

import ast
import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...contracts import ConfigError
from .overrides import override_line
from .yaml_limits import MAX_DEPTH, TOO_DEEP

# Their own keys may have dots in them, or be numbers.
_SET_AS_A_WHOLE = re.compile(r"(^|\.)(kwargs|per_env)\.[^.]+$|^\+*sweep\.(grid|search\.space)$")
# Gives the import path of a class or a function, which is under some key.
_PathOf = Callable[[Any, str], str]


def mapping_lines(config: Mapping[str, Any], path_of: _PathOf | None = None) -> list[str]:
    """Its keys may be dotted, nested or both."""
    return list(_lines(_plain(config, "", path_of), ""))


def flag_lines(flag: str) -> list[str]:
    """`--key=value` as a wandb agent writes it, with Python's `None`, lists and dicts."""
    key, _, text = flag.removeprefix("--").partition("=")
    if text == "None" or text.startswith(("[", "{")):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return mapping_lines({key: ast.literal_eval(text)})
    return [f"{key}={text}"]


def _lines(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict) and not _SET_AS_A_WHOLE.search(key):
        for name, each in value.items():
            yield from _lines(each, f"{key}.{name}".lstrip("."))
    else:
        yield override_line(key, value)


def _plain(value: Any, key: str, path_of: _PathOf | None, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise ConfigError(TOO_DEEP, key.partition(".")[0])
    if path_of and callable(value):
        return path_of(value, key)
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's and torch's.
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {
            name: _plain(each, f"{key}.{name}".lstrip("."), path_of, depth + 1)
            for name, each in value.items()
        }
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [_plain(each, key, path_of, depth + 1) for each in value]
    raise ConfigError(
        f"a config holds numbers, text, lists and mappings, and this is a {type(value).__name__}. "
        "Give a class in place of its instance, and an env's objects to its factory.",
        key,
    )
