"""Finds the code behind an env, and the global generators that it may draw from."""

import functools
import linecache
import random
import re
import sys
import types
from collections.abc import Iterable, Sequence
from typing import Any

from ..common.imports import is_users_module
from .layers import LIBRARIES, attributes_of, layers_of

# They draw only when their caller names a generator.
_PLAIN = {"drillbook", "gymnasium", "numpy", *sys.stdlib_module_names}
_FRAMEWORKS = ("drillbook", "gymnasium", "torch")
_NAMED_BY = {
    "numpy": r"(\.random\b(?!\()|\brandom(?=\.\w| as ))(?!\.default_rng|\.Generator)",
    "random": r"\bimport [\w, ]*\brandom\b|\bfrom random\b",
    "torch": r"\btorch\b",
    "spaces": r"\.sample\b",
}


def modules_behind(env: Any) -> list[Any]:
    """The modules that define an env's layers, and those of the same project that they import."""
    layers = layers_of(env)
    held = [getattr(each, "func", each) if callable(each) else each for each in _held_by(layers)]
    waiting = [each.__module__ for layer in layers for each in type(layer).__mro__]
    waiting += [_home(each) for each in held if callable(each) or is_users_module(_home(each))]
    projects = {_package(type(each).__module__) for each in layers}
    found: dict[str, Any] = {}
    while waiting:
        if (name := waiting.pop()) not in found and _package(name) not in _PLAIN:
            found[name] = sys.modules.get(name)
            homes = {*map(_home, _held_by([found[name]])), *_imported_by(_source_of(found[name]))}
            homes &= sys.modules.keys()
            waiting += [e for e in homes if _package(e) in projects or is_users_module(e)]
    return list(found.values())


def generators_named(env: Any, modules: Sequence[Any]) -> set[str]:
    """The generators that the env's source names, or a library that it uses."""
    own = [each for each in modules if _package(_home(each)) not in LIBRARIES]
    if not all(map(_source_of, own)):
        return {*_NAMED_BY}
    layers = layers_of(env) if own else []
    held = [*layers, *_held_by(layers)]
    text = _text_in_use(own, {kind.__name__ for each in held for kind in type(each).__mro__})
    named = {kind for kind, pattern in _NAMED_BY.items() if re.search(pattern, text)}
    imported = {_package(each) for each in (*map(_home, held), *_imported_by(text))} - _PLAIN
    libraries = {each for each in imported if each not in sys.modules or not is_users_module(each)}
    # Many libraries draw from NumPy's, which is also the quickest to swap.
    if libraries or len(own) < len(modules):
        named.add("numpy")
    return named.union(*map(_generators_in, libraries - {*LIBRARIES}))


def _text_in_use(modules: Sequence[Any], words: set[str]) -> str:
    """Their source, less the other envs, networks and callbacks, and what only these import."""
    optional, text = {}, ""
    for module in modules:
        for part in re.split(r"^(?=[\w@])", _source_of(module), flags=re.M):
            name = re.match(r"class (\w+)|", part)[1]  # type: ignore[index]
            bases = getattr(vars(module).get(name), "__mro__", ())
            if any(_package(each.__module__) in _FRAMEWORKS for each in bases):
                optional[part] = {name}
            elif re.match(r"(import|from) [^*]*$", part):
                optional[part] = {*re.findall(r"\w+", part)} - {"import", "from", "as"}
            else:
                text += part
    while True:
        words |= {*re.findall(r"\w+", text)}
        if not (wanted := [part for part, names in optional.items() if names & words]):
            return text
        text += "".join(part for part in wanted if optional.pop(part))


def _generators_in(library: str) -> set[str]:
    """Which of `random` and torch its modules have imported."""
    loaded = [each for name, each in sys.modules.copy().items() if _package(name) == library]
    held = _held_by(loaded)
    methods = (each for each in held if type(each) in (types.MethodType, types.BuiltinMethodType))
    has_method = any(type(each.__self__) is random.Random for each in methods)  # `from random …`
    homes = {_home(each) for each in held if type(each) is types.ModuleType}
    return homes & {"random", "torch"} | ({"random"} if has_method else set())


def _held_by(owners: Iterable[Any]) -> list[Any]:
    return [each for owner in owners for each in [*attributes_of(owner).values()]]


def _home(value: Any) -> str:
    """The name of the module that a value is, or that defines it or its class."""
    # Asked of its type, as a lazy module or a proxy does work when it is asked itself.
    if issubclass(type(value), types.ModuleType):
        return str(vars(value).get("__name__"))
    is_code = issubclass(type(value), type | types.FunctionType | types.MethodType)
    return str((value if is_code else type(value)).__module__ or "builtins")


def _package(module: str) -> str:
    return module.partition(".")[0]


def _imported_by(source: str) -> list[str]:
    """Also inside its functions."""
    return re.findall(r"^ *(?:from (?=\S+ import )|import )(\w[\w.]*)", source, re.M)


@functools.cache
def _source_of(module: Any) -> str:
    """Empty if it is compiled, or was typed into a notebook."""
    if _package(getattr(getattr(module, "__spec__", None), "name", "")) == "drillbook":
        return ""  # A worker's or a rank's `__main__`, where a notebook's classes say they are.
    file = str(getattr(module, "__dict__", {}).get("__file__"))
    return "".join(linecache.getlines(file)) if file.endswith(".py") else ""
