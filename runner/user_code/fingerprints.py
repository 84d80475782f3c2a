"""A digest of what a function or a class in memory would do: its code, and all that it refers to.

It is the same in another process or kernel, whatever the comments, line numbers and file names.
"""

import bisect
import contextlib
import dis
import functools
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...common.handover import find, is_callers
from ...common.imports import is_users_module
from .sources import digest_sources, find_top, top_name

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_GENERATORS = (("random", "Random"), ("numpy.random", "Generator"), ("numpy.random", "RandomState"))
_FILLERS = ("NOP", "PUSH_NULL", "EXTENDED_ARG")
# What Python and cloudpickle put into a class, or that says nothing of what it does.
_NOT_BEHAVIOUR = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__slotnames__", "__firstlineno__"),
    *("__annotations__", "__orig_bases__", "__parameters__", "__static_attributes__"),
    *("__abstractmethods__", "_abc_impl", "__dataclass_fields__", "__dataclass_params__"),
}


def fingerprint(target: Any) -> str:
    digest, waiting = hashlib.sha256(), [target]
    # The objects are kept, or one that is freed would pass its id on.
    seen: dict[int, tuple[int, Any]] = {}
    modules = set()
    while waiting:
        value = waiting.pop()
        if type(value) not in _PLAIN and any(_is_a(value, *kind) for kind in _GENERATORS):
            value = None  # It changes with each draw, and a space has none before its first.
        if type(value) in _PLAIN:
            digest.update(value if isinstance(value, bytes) else ascii(value).encode())
            waiting += _registered_as(value) if isinstance(value, str) else ()
        elif path := import_path_of(value):
            digest.update(path.encode())
            modules.add(path.partition(":")[0])
        elif id(value) in seen:
            digest.update(b"again %d" % seen[id(value)][0])
        else:
            if type(value) not in (tuple, frozenset, CodeType):  # Python may share equal ones.
                seen[id(value)] = len(seen), value
            parts = _parts_of(value)
            digest.update(f"{type(value).__name__} of {len(parts)}".encode())
            waiting += parts
        digest.update(b",")
    digest.update(str(digest_sources(filter(is_users_module, modules), sys.path)).encode())
    return digest.hexdigest()[:16]


def import_path_of(target: Any) -> str | None:
    """That of a module, class or function which any process can import."""
    if isinstance(target, ModuleType):
        return f"{target.__name__}:"
    if not (callable(target) and isinstance(getattr(target, "__qualname__", None), str)):
        return None
    module, name = str(getattr(target, "__module__", None)), target.__qualname__
    with contextlib.suppress(AttributeError, KeyError):
        found = functools.reduce(getattr, name.split("."), sys.modules[module])
        if found is target and is_importable(module):
            return f"{module}:{name}"
    return None


def is_importable(module: str) -> bool:
    """Unlike `__main__`, and a file that was loaded by its path."""
    if module == "__main__" or not is_users_module(module):
        return module != "__main__"
    top = find_top(module, sys.path)
    home = top.parent if top and top.stem == "__init__" else top
    return home is not None and Path(str(sys.modules[module].__file__)).is_relative_to(home)


def captured_by(function: FunctionType) -> dict[str, Any]:
    """The values of its defaults, and of the outer and global variables that it reads."""
    code, known = function.__code__, function.__globals__
    values = {name: known[name] for name in _globals_read(code) if name in known}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            values[name] = cell.cell_contents
    arguments = reversed(code.co_varnames[: code.co_argcount])
    values |= zip(arguments, reversed(function.__defaults__ or ()), strict=False)
    return values | (function.__kwdefaults__ or {})


def _globals_read(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals_read(instruction.argval)


def _registered_as(text: str) -> list[Any]:
    """What stands behind a text that is the id of a user's env."""
    spec = getattr(sys.modules.get("gymnasium"), "registry", {}).get(text)
    if spec is None:
        return []
    maker = spec.entry_point
    if isinstance(maker, str):
        maker = find(maker) if is_callers(maker) else sys.modules.get(top_name(maker))
        if isinstance(maker, ModuleType) and not is_users_module(maker.__name__):
            maker = None  # Whether it has been imported yet is of no account.
    # As text, since an argument may be the id again.
    return [maker, ascii(spec.kwargs).encode(), spec.max_episode_steps]


def _parts_of(value: Any) -> list[Any]:
    match value:
        case CodeType():
            return _instructions(value)
        case FunctionType():
            return [value.__code__, captured_by(value)]
        case type():
            own = sorted(vars(value).keys() - _NOT_BEHAVIOUR)
            return [value.__name__, value.__bases__, *((key, vars(value)[key]) for key in own)]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget, value.fset]
        case functools.cached_property():
            return [value.func]
        case dict():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=ascii)
    try:
        if _is_a(value, "torch", "Tensor"):
            return [value.numpy(force=True)]  # Its pickle has its address in it.
        if _is_a(value, "numpy", "ndarray") and not value.dtype.hasobject:
            content = hashlib.sha256(value.ravel().view("u1"))  # Without a copy of a large one.
            return [str(value.dtype), value.shape, content.digest()]
        parts = value.__reduce_ex__(4)
        return [list(each) if isinstance(each, Iterator) else each for each in parts]
    except Exception:  # Such as a lock or a connection.
        return [type(value)]


def _is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """In one form, as a call into a module is compiled otherwise in the cell that imports it."""
    kept = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
    offsets = [each.offset for each in kept]
    return [
        (
            each.opname.replace("LOAD_METHOD", "LOAD_ATTR"),
            bisect.bisect_left(offsets, each.argval) if each.opcode in dis.hasjrel else each.argval,
        )
        for each in kept
    ]
