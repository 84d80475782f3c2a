"""Gives each env its own streams of the generators that a process shares.

Those are NumPy's, `random`'s, torch's and those in Gymnasium's spaces. NumPy's is cheap to swap.
The others are swapped only for envs whose source names them, or that have been seen to draw.
"""

import contextlib
import functools
import importlib.machinery
import itertools
import linecache
import random
import re
import sys
import types
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from ..common.imports import is_users_module
from ..contracts import Space, derive_seed
from .layers import LIBRARIES, layers_of

_NEVER_DRAW = ("drillbook", "gymnasium", "builtins", "abc", "typing")
_ALWAYS_WATCHED, _WATCH_EVERY = 32, 256  # Calls in which an env is seen to draw.
_make_generator = seeding.np_random


class _Python:
    named_by = re.compile(r"\bimport [\w, ]*\brandom\b|\bfrom random\b")
    take = mark = staticmethod(random.getstate)
    put, seed = staticmethod(random.setstate), staticmethod(random.seed)


class _Torch:
    named_by = re.compile(r"\btorch\b")
    latest_seed: ClassVar[int] = 0

    def take(self) -> Any:
        return torch.default_generator.get_state() if (torch := sys.modules.get("torch")) else None

    def put(self, state: Any) -> None:
        if state is not None:
            sys.modules["torch"].default_generator.set_state(state)

    def seed(self, seed: int) -> None:
        _Torch.latest_seed = seed
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)

    def mark(self) -> Any:
        return None if (state := self.take()) is None else state.numpy().tobytes()


class _Spaces:
    """A space makes its generator at its first draw, by a function that is swapped too."""

    named_by = re.compile(r"\.sample\b")

    def __init__(self, spaces: Iterable[Space] = ()) -> None:
        self._spaces, self._made = list(spaces), 0

    def take(self) -> Any:
        return seeding.np_random, [each._np_random for each in self._spaces]

    def put(self, state: Any) -> None:
        seeding.np_random, generators = state
        for space, generator in zip(self._spaces, generators, strict=True):
            space._np_random = generator

    def seed(self, seed: int) -> None:
        own, numbers = seed, itertools.count()

        def make_generator(seed: int | None = None) -> Any:
            self._made += seed is None
            return _make_generator(derive_seed(own, next(numbers)) if seed is None else seed)

        self.put((make_generator, [None] * len(self._spaces)))

    def mark(self) -> Any:
        return self._made, [id(each._np_random) for each in self._spaces]


_SHARED: tuple[Any, ...] = (_Python(), _Torch())


class Streams:
    """Between `lend` and `give_back`, each env's code runs between `enter` and `leave`."""

    def __init__(self, envs: Sequence[Any]) -> None:
        modules = _modules_behind(envs[0])
        self.are_needed = bool(modules)
        self.numpy = [np.random.MT19937(0) for _ in envs if modules]
        self._sources = [(*_SHARED, _Spaces(_spaces_in(each, modules))) for each in envs if modules]
        self._seeds = [0] * len(envs)
        self._states: list[dict[int, Any]] = [{} for _ in envs]
        own = (each for each in modules if _package(getattr(each, "__name__", "")) not in LIBRARIES)
        texts = [_source_of(each) for each in own]
        self._used = {
            kind
            for kind, source in enumerate((*_SHARED, _Spaces))
            if any(text is None or source.named_by.search(text) for text in texts)
        }
        self._calls = Counter[str]()
        self._swapped: Iterable[int] = ()

    def lend(self, call: str) -> bool:
        """Sets the learner's streams aside, and tells whether any but NumPy's are swapped.

        If not, `set_bit_generator(numpy[slot])` does all that `enter` and `leave` do in a step.
        """
        self._calls[call] = count = self._calls[call] + 1
        is_watched = count <= _ALWAYS_WATCHED or not count % _WATCH_EVERY
        self._swapped = (0, 1, 2) if is_watched else tuple(self._used)
        self._outer_numpy = get_bit_generator()
        if self._swapped:
            sources = {each[kind] for each in self._sources for kind in self._swapped}
            self._outer = [(source, source.take()) for source in sources]
        return bool(self._swapped)

    def give_back(self) -> None:
        set_bit_generator(self._outer_numpy)
        if self._swapped:
            for source, state in self._outer:
                source.put(state)

    def enter(self, slot: int, seed: int | None = None) -> None:
        set_bit_generator(self.numpy[slot])
        if seed is not None:
            np.random.seed(seed)
            self._seeds[slot], self._states[slot] = seed, {}
        if not self._swapped:
            return
        self._marks = {}
        for kind in self._swapped:
            source, state = self._sources[slot][kind], self._states[slot].get(kind)
            if state is None:
                source.seed(self._seeds[slot])
            else:
                source.put(state)
            if kind not in self._used:
                self._marks[kind] = source.mark()

    def leave(self, slot: int) -> None:
        for kind in self._swapped:
            source = self._sources[slot][kind]
            if kind in self._marks and source.mark() != self._marks[kind]:
                self._used.add(kind)
            if kind in self._used:
                self._states[slot][kind] = source.take()


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For making an env, of which nothing is known yet."""
    sources = (*_SHARED, _Spaces())
    outer_numpy, outer = get_bit_generator(), [each.take() for each in sources]
    set_bit_generator(np.random.MT19937(0))
    np.random.seed(seed)
    for source in sources:
        source.seed(seed)
    try:
        yield
    finally:
        set_bit_generator(outer_numpy)
        for source, state in zip(sources, outer, strict=True):
            source.put(state)


class SeedTorchOnImport:
    """For `sys.meta_path` of a worker, where an env may import torch and draw from it at once."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name) if name == "torch" else None
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_seed(torch: Any) -> None:
                execute(torch)
                torch.default_generator.manual_seed(_Torch.latest_seed)

            spec.loader.exec_module = execute_and_seed
        return spec


def _modules_behind(env: Any) -> list[Any]:
    """Those that define its layers, and the modules of the same project that these import."""
    layers = layers_of(env)
    held = [each for layer in layers for each in getattr(layer, "__dict__", {}).values()]
    functions = [getattr(each, "func", each) for each in held if callable(each)]
    classes = [each for layer in layers for each in type(layer).__mro__]
    classes += [type(each) for each in held if is_users_module(type(each).__module__)]
    named = {getattr(each, "__module__", None) for each in (*classes, *functions)}
    waiting = [name for name in named if name and _package(name) not in _NEVER_DRAW]
    projects = {_package(type(each).__module__) for each in layers} - {*_NEVER_DRAW}
    found: dict[str, Any] = {}
    while waiting:
        name = waiting.pop()
        if name in found or _package(name) in ("numpy", *sys.stdlib_module_names):
            continue
        found[name] = module = sys.modules.get(name)
        for value in getattr(module, "__dict__", {}).copy().values():
            is_module = issubclass(type(value), types.ModuleType)
            is_code = issubclass(type(value), type | types.FunctionType)
            other = (
                vars(value).get("__name__") if is_module else value.__module__ if is_code else None
            )
            if isinstance(other, str) and (_package(other) in projects or is_users_module(other)):
                waiting.append(other)
    return list(found.values())


def _package(module: str) -> str:
    return module.partition(".")[0]


@functools.cache
def _source_of(module: Any) -> str | None:
    """None if it is compiled, or was typed into a notebook."""
    file = str(getattr(module, "__dict__", {}).get("__file__"))
    return "".join(linecache.getlines(file)) or None if file.endswith(".py") else None


def _spaces_in(env: Any, modules: Sequence[Any]) -> Iterable[Space]:
    layers = layers_of(env)
    owners = [*layers, *(each for layer in layers for each in type(layer).__mro__), *modules]
    waiting = [each for owner in owners for each in getattr(owner, "__dict__", {}).values()]
    for held in [each for each in waiting if type(each) in (dict, list, tuple)]:
        items = held.values() if isinstance(held, dict) else held
        waiting += itertools.takewhile(lambda each: isinstance(each, gymnasium.Space), items)
    found = {}
    while waiting:
        if isinstance(space := waiting.pop(), gymnasium.Space):
            found[id(space)] = space
            parts = getattr(space, "spaces", ())
            waiting += parts.values() if isinstance(parts, Mapping) else parts
    return found.values()
