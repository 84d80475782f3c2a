"""Finds what a config names, and says what to do when it is not there."""

import difflib
import functools
import inspect
import site
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..contracts import ConfigError, Target, keys_of
from .handover import find

# As text, each of them is true.
_SWITCH_WORDS = ("no", "n", "off", "false", "yes", "y", "on", "true")


def suggest(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence with the nearest spelling or, failing that, the choices."""
    by_lowercase = {name.lower(): name for name in sorted(known)}
    if nearest := difflib.get_close_matches(word.lower(), by_lowercase, n=1):
        return f"Did you mean {prefix}{by_lowercase[nearest[0]]}?"
    names = list(by_lowercase.values())
    return f"Choose from: {', '.join(names[:40])}{', …' if len(names) > 40 else '.'}"


def missing_extra(extra: str, key: str | None = None) -> ConfigError:
    return ConfigError(
        f"this needs the {extra} extra. In drillbook's checkout, run: pip install '.[{extra}]'", key
    )


def import_path(path: str, key: str) -> Any:
    """What `module:name` or `module.name` stands for."""
    try:
        return find(path)
    except (ImportError, AttributeError, ValueError) as error:
        if needed := _missing_dependency(path, error):
            raise ConfigError(
                f"{path} needs the module {needed}, which is not installed. Install its package.",
                key,
            ) from error
        raise ConfigError(
            f"cannot import {path} ({error}). Write it as module:name, with the module "
            "installed or in the working directory.",
            key,
        ) from error


def _missing_dependency(path: str, error: Exception) -> str | None:
    """A module that the one in the path imports, and that is not there."""
    name = error.name if isinstance(error, ModuleNotFoundError) else None
    return None if f"{path.replace(':', '.')}.".startswith(f"{name}.") else name


@functools.cache
def is_users_module(name: str) -> bool:
    """Whether an imported module is neither ours, nor Python's, nor an installed package's."""
    if name.partition(".")[0] in ("drillbook", *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    installed = (*site.getsitepackages(), site.getusersitepackages())
    return name == "__main__" or bool(file and not file.startswith(installed))


def check_arguments(
    function: Callable[..., Any], kwargs: Mapping[str, Any], key: str, positional: int = 0
) -> None:
    """Refuse arguments that do not fit, so that any later TypeError is the callee's own."""
    if not callable(function):
        raise ConfigError(f"{function!r} is not a class or a function.", key)
    signature = inspect.signature(function)
    name = getattr(function, "__name__", "it")
    if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        for argument in kwargs.keys() - signature.parameters.keys():
            hint = suggest(str(argument), signature.parameters) if signature.parameters else ""
            raise ConfigError(f"{name} takes no argument {argument}. {hint}".strip(), key)
    for argument, value in kwargs.items():
        declared = signature.parameters.get(argument)
        is_switch = declared and (
            isinstance(declared.default, bool) or declared.annotation in (bool, "bool")
        )
        if is_switch and isinstance(value, str) and value.lower() in _SWITCH_WORDS:
            raise ConfigError(
                f"{name} takes true or false for {argument}, and was given text. Write one of the "
                "two.",
                key,
            )
    try:
        signature.bind(*[None] * positional, **kwargs)
    except TypeError as error:
        raise ConfigError(f"{name} cannot be called with these arguments: {error}.", key) from None


def bind_target(target: Target, key: str, positional: int = 0) -> functools.partial[Any]:
    """The callable that a `Target` names, with its arguments filled in."""
    kwargs = keys_of(target)
    if "_target_" not in kwargs:
        raise ConfigError("an entry has no import path. Add `_target_: module:name`.", key)
    function = import_path(str(kwargs.pop("_target_")), key)
    check_arguments(function, kwargs, key, positional)
    return functools.partial(function, **kwargs)
