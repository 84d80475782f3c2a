"""Copies values into plain data, and puts them back.

A copy is a number, a text, None, or a dictionary whose "kind" says what it was. Its "origin" names
the place where the thing stood when its owner was new. Such a thing is refilled, and not replaced,
so that views of it stay valid.
"""

import enum
import os
import random
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from typing import Any

import gymnasium
import numpy as np

from ..common.imports import is_users_module
from ..contracts import State

# The cost of a copy is counted in values visited. Flat containers and arrays are cheaper.
_ITEMS_PER_COST, _BYTES_PER_COST = 20, 2_000
_SHORTEST_SECRET = 6

NUMBERS = frozenset({type(None), bool, int, float})
_SEQUENCES: dict[str, Any] = {each.__name__: each for each in (list, tuple, set, frozenset, deque)}
_MAPPINGS: dict[str, Any] = {
    each.__name__: each for each in (dict, OrderedDict, Counter, defaultdict)
}
_CONSTANT_TYPES = (
    *(type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType),
    *(np.dtype, range, gymnasium.Space, gymnasium.envs.registration.EnvSpec),
)
_BIT_GENERATORS = {
    each.__name__: each
    for each in (
        *(np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937),
        *(np.random.Philox, np.random.SFC64),
    )
}
CONSTANT = {"kind": "constant"}
OPAQUE = {"kind": "opaque"}  # A socket, a simulator's handle: it stays as it is.


class NoCopyError(Exception):
    """It would cost too much, or cannot be read."""


class Copier:
    def __init__(self) -> None:
        # Whatever came from an environment variable may be a secret.
        self._secrets = [each for each in os.environ.values() if len(each) >= _SHORTEST_SECRET]
        self._originals: dict[str, Any] = {}
        self._origins: dict[int, str] = {}

    def copy(self, value: Any, limit: int, path: str | None = None) -> tuple[Any, int]:
        """The copy and its cost. `path` names the value's place while its owner is new."""
        self._budget, self._visiting = limit, set[int]()
        try:
            return self._copy(value, path), limit - self._budget
        except (RuntimeError, TypeError):  # Nested too deeply, changed by a thread, or sparse.
            raise NoCopyError from None

    def _holds_a_secret(self, text: str) -> bool:
        return len(text) >= _SHORTEST_SECRET and any(each in text for each in self._secrets)

    def _spend(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise NoCopyError

    def _copy(self, value: Any, path: str | None) -> Any:
        self._spend(1)
        if type(value) in NUMBERS:
            return value
        if type(value) is np.ndarray and not path and value.dtype.kind in "biuf":  # The usual case.
            self._spend(value.nbytes // _BYTES_PER_COST)
            return {"kind": "array", "value": value.copy(), "origin": self._origins.get(id(value))}
        if type(value) is str:
            return OPAQUE if self._holds_a_secret(value) else value
        if isinstance(value, _CONSTANT_TYPES):
            return CONSTANT
        if id(value) in self._visiting:
            return CONSTANT
        self._visiting.add(id(value))
        copied = self._copy_content(value, path)
        self._visiting.remove(id(value))
        if copied is OPAQUE:
            return copied
        if path and id(value) not in self._origins:
            self._origins[id(value)], self._originals[path] = path, value
        return copied | {"origin": self._origins.get(id(value))}

    def _copy_content(self, value: Any, path: str | None) -> State:
        kind, torch = type(value), sys.modules.get("torch")
        name = kind.__name__
        if isinstance(value, np.generic) or kind is np.ndarray:
            if value.dtype.kind not in "biufcMm" and not value.dtype.names:
                return OPAQUE
            self._spend(value.nbytes // _BYTES_PER_COST)
            return {"kind": "array" if kind is np.ndarray else "number", "value": np.array(value)}
        if kind is _SEQUENCES.get(name):
            items = self._copy_items(value, path)
            return {"kind": name, "items": items, "maxlen": getattr(value, "maxlen", None)}
        if kind is _MAPPINGS.get(name):
            keys, items = self._copy_items(value, None), self._copy_items(value.values(), path)
            if contains(keys, lambda key: key["kind"] not in ("tuple", "number")):
                return OPAQUE
            return {"kind": name, "keys": keys, "items": items}
        if kind is bytes:
            return self._copy_content(np.frombuffer(value, np.uint8), path) | {"kind": "bytes"}
        if isinstance(value, np.random.Generator):
            return {"kind": "generator", "value": value.bit_generator.state}
        if isinstance(value, np.random.RandomState):
            return {"kind": "random_state", "value": value.get_state(legacy=False)}
        if kind is random.Random:
            return {"kind": "random", "value": value.getstate()}
        if torch and isinstance(value, torch.Generator):
            return {"kind": "torch_generator", "value": value.get_state().numpy()}
        if torch and isinstance(value, torch.Tensor) and value.dtype != torch.bfloat16:
            return self._copy_content(value.numpy(force=True), path) | {"kind": "tensor"}
        if isinstance(value, enum.Enum):
            return {"kind": "enum", "class": name, "value": value.name}
        is_standard = kind.__module__.partition(".")[0] in sys.stdlib_module_names
        if is_standard and kind is not types.SimpleNamespace:
            return OPAQUE
        if not is_pure_python(kind) or isinstance(value, gymnasium.Env):
            return OPAQUE
        items = self._copy_items(vars(value).values(), path)
        if not is_users_module(kind.__module__) and contains(items, lambda each: each is OPAQUE):
            return OPAQUE  # A library's client, whose counters belong to its connection.
        return {"kind": "object", "class": name, "keys": [*vars(value)], "items": items}

    def _copy_items(self, items: Collection[Any], path: str | None) -> list[Any]:
        self._spend(len(items) // _ITEMS_PER_COST)
        if NUMBERS.issuperset(map(type, items)):
            return list(items)
        return [self._copy(each, path and f"{path}/{at}") for at, each in enumerate(items)]

    def restore(self, copied: Any, present: Any) -> Any:
        """`present` is what now stands in its place. It stays if the copy cannot be put back."""
        if not isinstance(copied, dict):
            return copied
        kind = copied["kind"]
        value: Any = copied.get("value")
        original = self._originals.get(copied.get("origin", ""))
        if kind in _SEQUENCES or kind in _MAPPINGS:
            original = original if type(original).__name__ == kind else None
            return self._restore_container(copied, original, present)
        target = present if original is None else original
        match kind:
            case "number":
                return value[()]
            case "bytes":
                return value.tobytes()
            case "array":
                if isinstance(original, np.ndarray) and original.shape == value.shape:
                    if original.flags.writeable:
                        original[...] = value
                    return original
                return value.copy()
            case "tensor":
                import torch

                if isinstance(original, torch.Tensor) and original.shape == value.shape:
                    original.detach().copy_(torch.tensor(value))
                    return original
                return torch.tensor(value, device=getattr(present, "device", None))
            case "generator":
                name = value["bit_generator"]
                if type(getattr(original, "bit_generator", None)).__name__ != name:
                    target = np.random.Generator(_BIT_GENERATORS[name]())
                target.bit_generator.state = value
            case "random_state":
                target = target if isinstance(target, np.random.RandomState) else None
                target = target or np.random.RandomState()
                target.set_state(value)
            case "random":
                target = target if isinstance(target, random.Random) else random.Random()
                target.setstate(value)
            case "torch_generator":
                import torch

                target = target if isinstance(target, torch.Generator) else torch.Generator()
                target.set_state(torch.tensor(value))
            case "enum" if type(present).__name__ == copied["class"]:
                return type(present)[value]
            case "object" if type(target).__name__ == copied["class"]:
                for key, item in zip(copied["keys"], copied["items"], strict=True):
                    if key in vars(target) or not needs_present(item):
                        vars(target)[key] = self.restore(item, vars(target).get(key))
            case _:
                return present
        return target

    def _restore_container(self, copied: State, original: Any, present: Any) -> Any:
        kind, items = copied["kind"], copied["items"]
        is_alike = type(present).__name__ == kind
        if kind in _MAPPINGS:
            places = [self.restore(key, None) for key in copied["keys"]]
            held = dict(present) if is_alike else {}
        else:
            places, held = [*range(len(items))], dict(enumerate(present)) if is_alike else {}
        pairs = list(zip(places, items, strict=True))
        if any(place not in held and needs_present(item) for place, item in pairs):
            return present
        content = {place: self.restore(item, held.get(place)) for place, item in pairs}
        if kind in ("tuple", "frozenset"):
            return _SEQUENCES[kind](content.values())
        if original is None:
            if kind == "defaultdict":
                return defaultdict(present.default_factory, content) if is_alike else present
            original = deque(maxlen=copied["maxlen"]) if kind == "deque" else None
            original = (_SEQUENCES | _MAPPINGS)[kind]() if original is None else original
        original.clear()
        fill = original.extend if kind in ("list", "deque") else original.update
        fill(content if kind in _MAPPINGS else content.values())
        return original


def needs_present(copied: Any) -> bool:
    """Whether it cannot be built from its copy alone."""
    kinds = ("constant", "opaque", "object", "enum", "defaultdict")
    return isinstance(copied, dict) and copied["kind"] in kinds and not copied.get("origin")


def contains(copies: Iterable[Any], test: Callable[[State], bool]) -> bool:
    nodes = (each for each in copies if isinstance(each, dict))
    return any(test(each) or contains(each.get("items", ()), test) for each in nodes)


def is_pure_python(kind: type) -> bool:
    """Whether its `__dict__` holds all of it."""
    plain = types.SimpleNamespace if kind is types.SimpleNamespace else Copier  # Any plain class.
    return bool(kind.__dictoffset__ and kind.__basicsize__ <= plain.__basicsize__)


def are_equal(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, np.ndarray):
        return bool(one.shape == other.shape and one.tobytes() == other.tobytes())
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(are_equal(one[k], other[k]) for k in one)
    if isinstance(one, list) and not NUMBERS.issuperset(map(type, [*one, *other])):
        return len(one) == len(other) and all(map(are_equal, one, other))
    return bool(one == other)
