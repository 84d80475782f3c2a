"""Gives each env its own streams of the generators that a process shares.

Those are NumPy's, `random`'s, torch's and those in Gymnasium's spaces. Swapping one takes time, so
it is done where the env's code may draw from it, or once the env has been seen to.
"""

import contextlib
import ctypes
import importlib.machinery
import itertools
import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from ..contracts import Space, derive_seed
from .conformance import MismatchError, run_error
from .layers import layers_of
from .sources import generators_named, modules_behind

_ALWAYS_WATCHED, _WATCH_EVERY = 32, 1024  # Calls in which all are swapped, to see if envs draw.
_make_generator = seeding.np_random


class _Stream:
    """One env's stream. `get` and `put` read and replace the process's state of its generator."""

    get: ClassVar[Any]
    put: ClassVar[Any]
    seed: Any
    # None until the stream is first swapped in, in an episode.
    state: Any = None

    def enter(self, seed: int) -> None:
        if self.state is None:
            self.seed(seed)
        else:
            self.put(self.state)

    def leave(self) -> None:
        self.state = self.get()

    def fingerprint(self) -> Any:
        """A value that changes with each draw."""
        return self.get()


def _twister_of(generator: random.Random) -> memoryview:
    """The numbers that its base class, which is written in C, keeps after the object's header."""
    start, end = object.__basicsize__, random.Random.__mro__[1].__basicsize__
    return memoryview((ctypes.c_char * (end - start)).from_address(id(generator) + start)).cast("B")


class _Python(_Stream):
    """`getstate` makes 625 integers, which takes as long as a whole step of a small env."""

    seed = random.seed
    _generator: Any = random.seed.__self__  # type: ignore[attr-defined]
    _twister = _twister_of(_generator)

    @staticmethod
    def get() -> Any:
        return _Python._twister.tobytes(), _Python._generator.gauss_next

    @staticmethod
    def put(state: Any) -> None:
        _Python._twister[:], _Python._generator.gauss_next = state


class _NumPy(_Stream):
    get, put = staticmethod(get_bit_generator), staticmethod(set_bit_generator)

    def __init__(self) -> None:
        self._own = np.random.MT19937(0)

    def seed(self, seed: int) -> None:
        set_bit_generator(self._own)
        np.random.seed(seed)

    def fingerprint(self) -> Any:
        state = self._own.state["state"]
        return state["key"].tobytes(), state["pos"]


class _Torch(_Stream):
    latest_seed: ClassVar[int] = 0

    @staticmethod
    def get() -> Any:
        return torch.default_generator.get_state() if (torch := sys.modules.get("torch")) else None

    @staticmethod
    def put(state: Any) -> None:
        if state is not None:
            sys.modules["torch"].default_generator.set_state(state)

    def seed(self, seed: int) -> None:
        _Torch.latest_seed = seed
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)

    def fingerprint(self) -> Any:
        return None if (state := self.get()) is None else state.numpy().tobytes()


class _Spaces(_Stream):
    """A space gets its generator from `seeding.np_random` at its first draw, so that is swapped.

    Envs may share spaces, so these hold generators only while the env's code runs.
    """

    get, put = (staticmethod(partial(each, seeding, "np_random")) for each in (getattr, setattr))

    def __init__(self, spaces: Iterable[Space] = ()) -> None:
        self._spaces: list[Any] = list(spaces)

    def enter(self, seed: int) -> None:
        if self.state is None:
            self._seed, self._unseeded, self.state = seed, 0, [None] * len(self._spaces)
            self._may_hold_generators = True
        seeding.np_random = self._make
        if self._may_hold_generators:
            for space, generator in zip(self._spaces, self.state, strict=True):
                space._np_random = generator

    def leave(self) -> None:
        if self._may_hold_generators:
            self.state = [space._np_random for space in self._spaces]
            self._may_hold_generators = any(self.state)
            for space in self._spaces:
                space._np_random = None

    def fingerprint(self) -> Any:
        return self._unseeded, [id(space._np_random) for space in self._spaces]

    def _make(self, seed: int | None = None) -> Any:
        self._may_hold_generators = True
        if seed is None:
            seed, self._unseeded = derive_seed(self._seed, self._unseeded), self._unseeded + 1
        return _make_generator(seed)


_KINDS = {"numpy": _NumPy, "random": _Python, "torch": _Torch, "spaces": _Spaces}


class Streams:
    """Between `lend` and `give_back`, each env's code runs between `enter` and `leave`."""

    def __init__(self, envs: Sequence[Any]) -> None:
        modules = modules_behind(envs[0])
        self.are_needed = bool(modules)
        self._streams = [_streams_for(_spaces_in(env, modules)) if modules else {} for env in envs]
        self._seeds = [0] * len(envs)
        self._used = generators_named(envs[0], modules)
        self._calls: dict[str, int] = {}

    def lend(self, call: str) -> bool:
        """Sets the process's own states aside. If it gives False, no other call is needed."""
        self._calls[call] = count = self._calls.get(call, 0) + 1
        self._is_watched = count <= _ALWAYS_WATCHED or not count % _WATCH_EVERY
        if not (swapped := _KINDS if self._is_watched else self._used):
            return False
        self._outer = {kind: _KINDS[kind].get() for kind in swapped}
        return True

    def give_back(self) -> None:
        for kind, state in self._outer.items():
            _KINDS[kind].put(state)

    def restart(self, slot: int, seed: int) -> None:
        self._seeds[slot] = seed
        for stream in self._streams[slot].values():
            stream.state = None

    def enter(self, slot: int) -> None:
        streams, used = self._streams[slot], self._used
        for kind in self._outer:
            streams[kind].enter(self._seeds[slot])
        if self._is_watched:
            self._before = {k: each.fingerprint() for k, each in streams.items() if k not in used}

    def leave(self, slot: int) -> None:
        streams = self._streams[slot]
        if self._is_watched:
            self._used |= {k for k, was in self._before.items() if streams[k].fingerprint() != was}
        for kind in self._used:
            streams[kind].leave()


class EnvCall:
    """A context for one env's own code. It swaps the streams, and names the env in errors."""

    def __init__(self, streams: Streams, slot: int, env: str, call: str) -> None:
        self._streams, self._slot, self._env, self._call = streams, slot, env, call

    def __enter__(self) -> None:
        self._swaps = self._streams.are_needed and self._streams.lend(self._call)
        if self._swaps:
            self._streams.enter(self._slot)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._swaps:
            self._streams.leave(self._slot)
            self._streams.give_back()
        if error and isinstance(error, MismatchError | SystemExit):
            raise run_error(error, self._env, self._call) from None


def _streams_for(spaces: Iterable[Space] = ()) -> dict[str, _Stream]:
    return {name: _Spaces(spaces) if kind is _Spaces else kind() for name, kind in _KINDS.items()}


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For making an env, of which nothing is known yet."""
    outer = {stream: stream.get() for stream in _streams_for().values()}
    for stream in outer:
        stream.enter(seed)
    try:
        yield
    finally:
        for stream, state in outer.items():
            stream.put(state)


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
