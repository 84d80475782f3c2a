"""Finds the places where a config names code."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...envs.wrappers import SHORT_NAMES

# These may also stand at the end of a longer key, as in a search space.
_ALWAYS = re.compile(
    r"(^|\.)(entry_point|_target_|env\.wrappers|callbacks|launcher\.(mpiexec(_args)?|setup))$"
)
_IF_DOTTED = re.compile(r"(^|\.)(algo\.name|encoder)$")
_OUR_TASK = re.compile(r"drillbook\.envs\.tasks(\.\w+)+:[A-Z]\w+")
_THEIR_TASK = re.compile(r"(mpe2|pettingzoo\.\w+)\.\w+_v\d+|\w+/[\w-]+")


def named_code(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each key with an import path, or a program, that it names."""
    found = (
        (key, text)
        for key, value in settings.items()
        for inner_key, text in _texts(key, value)
        if _is_code(inner_key, text) or _is_own_module(settings, inner_key, text)
    )
    return list(dict.fromkeys(found))


def _is_own_module(settings: Mapping[str, Any], key: str, text: str) -> bool:
    is_module = key.endswith("env.id") and settings.get("env.library") == "pettingzoo"
    return is_module and not _THEIR_TASK.fullmatch(text)


def _is_code(key: str, text: str) -> bool:
    if _OUR_TASK.fullmatch(text) or ("env.wrappers" in key and text in SHORT_NAMES):
        return False
    if key.endswith("env.id"):
        return ":" in text
    return bool(_ALWAYS.search(key) or (_IF_DOTTED.search(key) and re.search("[:.]", text)))


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(key, each)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _texts(f"{key}.{name}", each)
