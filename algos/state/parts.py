"""Which values are state, and what their parts are."""

import enum
import functools
import io
import logging
import os
import random
import re
import types
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import nn

from ...contracts import Section, Spaces
from ..backend.compiler import Compiler, Stage

# The attribute names, keys and indices that lead from the learner to a value.
Path = tuple[Any, ...]

# These hold nothing that training changes, so the constructor gives them back on a resume.
STATELESS = (
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodType, functools.partial),
    *(type, types.ModuleType, np.ufunc, enum.Enum, range, slice, re.Pattern, os.PathLike),
    *(logging.Logger, io.IOBase, np.dtype, torch.dtype, torch.device, gymnasium.Space),
    *(Section, Spaces, Compiler, Stage),
)
# How to read the state of each kind of random generator, how to write it, and how to make one.
GENERATORS: dict[type, tuple[Callable[..., Any], Callable[..., Any], Callable[[], Any]]] = {
    np.random.Generator: (
        lambda rng: rng.bit_generator.state,
        lambda rng, state: setattr(rng.bit_generator, "state", state),
        np.random.default_rng,
    ),
    np.random.RandomState: (
        np.random.RandomState.get_state,
        np.random.RandomState.set_state,
        np.random.RandomState,
    ),
    random.Random: (random.Random.getstate, random.Random.setstate, random.Random),
    torch.Generator: (torch.Generator.get_state, torch.Generator.set_state, torch.Generator),
}
DEFAULT_FACTORIES = {each.__name__: each for each in (int, float, list, dict, set)}

_MODULE_INTERNALS = vars(nn.Module()).keys() - {"training"}


def attributes_of(value: Any, weights_only: bool = False) -> dict[str, Any]:
    """A module's include its parameters, buffers and submodules."""
    if not isinstance(value, nn.Module):
        return dict(vars(value))
    plain = {k: v for k, v in vars(value).items() if not (weights_only or k in _MODULE_INTERNALS)}
    return {**value._parameters, **value._buffers, **value._modules, **plain}


def declared(value: Any, declaration: str) -> list[str]:
    """The names in `per_env` or `transient`, over a class and all its bases."""
    names = (vars(cls).get(declaration, ()) for cls in type(value).__mro__)
    return [name for own in names for name in ([own] if isinstance(own, str) else own)]


def value_at(root: Any, path: Path) -> Any:
    """None where there is nothing."""
    for key in path:
        if isinstance(root, Mapping):
            root = root.get(key)
        elif isinstance(root, list | tuple | deque):
            root = root[key] if key < len(root) else None
        else:
            root = getattr(root, str(key), None)
    return root


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def class_path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"
