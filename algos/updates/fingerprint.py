"""Names compiled code by all that went into it, so that a cached copy is found without tracing."""

import functools
import hashlib
import inspect
import types
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

_TORCH_ATTRIBUTES = frozenset(vars(nn.Module()))


def fingerprint(network: nn.Module, loss: Callable[..., Any], *facts: object) -> str:
    """`facts` count by their `repr`, and code by the text of the files that define it."""
    layers = [
        (
            name,
            type(layer),
            {k: _in_full(v) for k, v in vars(layer).items() if k not in _TORCH_ATTRIBUTES},
        )
        for name, layer in network.named_modules()
    ]
    shapes = [(name, tensor.shape) for name, tensor in network.state_dict().items()]
    function, bound = _unwrap(loss)
    # The code is tuned to this processor, and a cluster's nodes may share one cache.
    machine = (torch.__version__, sorted(torch.cpu.get_capabilities().items()))
    described = (layers, shapes, bound, facts, machine, torch.get_num_threads())
    digest = hashlib.sha256(repr(described).encode())

    classes = {base for layer in network.modules() for base in type(layer).__mro__}
    own = [each for each in classes if each.__module__.split(".")[0] not in ("torch", "builtins")]
    files = {Path(inspect.getfile(each)) for each in (*own, function, *_names_used_by(function))}
    for path in sorted(files | set(Path(__file__).parents[1].rglob("*.py"))):
        digest.update(path.read_bytes() if path.is_file() else uuid.uuid4().bytes)
    return digest.hexdigest()[:32]


def _in_full(value: Any) -> object:
    """Compiling bakes in whatever a layer holds beside its parameters and buffers."""
    if isinstance(value, list | tuple):
        return [_in_full(each) for each in value]
    if isinstance(value, dict):
        return {key: _in_full(each) for key, each in value.items()}
    if inspect.ismethod(value) and isinstance(value.__self__, nn.Module):
        return value.__qualname__
    if hasattr(value, "tolist"):  # The `repr` of an array is rounded and shortened.
        return value.tolist()
    return uuid.uuid4() if " at 0x" in repr(value) else value


def _unwrap(loss: Callable[..., Any]) -> tuple[Any, object]:
    if isinstance(loss, functools.partial):
        function, bound = _unwrap(loss.func)
        return function, (bound, loss.args, loss.keywords)
    if isinstance(loss, types.FunctionType) and not loss.__closure__:
        return loss, (loss.__qualname__, loss.__code__.co_firstlineno)
    # A closure or an object may depend on anything, so its code is never used again.
    return _unwrap, uuid.uuid4()


def _names_used_by(function: types.FunctionType) -> list[Any]:
    """The functions and modules that a loss calls on, whose files count too."""
    used = inspect.getclosurevars(function).globals.values()
    return [each for each in used if inspect.isfunction(each) or hasattr(each, "__file__")]
