"""From the tree that `saving` makes back into a learner's attributes.

It works in place wherever it can: parameters are views of flat buffers, and compiled code reads
tensors where they lie.
"""

import copy
import sys
from collections import Counter, defaultdict, deque
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import RunError, State
from ..backend.updater import Updater
from .parts import DEFAULT_FACTORIES, GENERATORS, Path, class_path, dotted, value_at
from .saving import Baseline


class Restorer:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._root = baseline, baseline.root
        self._device = self._root.context.device
        self._has_gaps = False

    def load(self, state: State) -> None:
        self._attributes(self._root, state, ())
        if self._has_gaps:  # Something refers to what was rebuilt only after it.
            self._attributes(self._root, state, ())

    def restore(self, current: Any, stored: Any, path: Path) -> Any:
        """The value to hold from now on, which is `current` itself if that could take it."""
        if isinstance(stored, Tensor | np.ndarray):
            return _filled(current, stored)
        if isinstance(stored, list | tuple):
            items = self._items(current, stored, path)
            return tuple(items) if isinstance(stored, tuple) else _refilled(current, items)
        if not isinstance(stored, dict):
            return stored
        if "$kind" in stored:
            return self._by_kind(current, stored, path)
        if hasattr(current, "__dict__") and not isinstance(current, dict | Tensor):
            return self._object(current, stored, path)
        return _refilled(current, self._entries(current, stored, path))

    def _by_kind(self, current: Any, stored: State, path: Path) -> Any:
        # What the constructor made has been replaced, and something else may still hold it.
        late = None if current is self._baseline.objects.get(path) else current
        match stored["$kind"]:
            case "kept":
                return current
            case "same":
                return self._referred(stored["path"])
            case "number":
                return np.dtype(stored["dtype"]).type(stored["value"])
            case "bytes":
                return bytes.fromhex(stored["hex"])
            case "dtype":
                return {str(v): v for v in vars(torch).values() if isinstance(v, torch.dtype)}[
                    f"torch.{stored['name']}"
                ]
            case "device":
                return torch.device("cpu") if stored["type"] == "cpu" else self._device
            case "set":
                return _refilled(current, set(self._items(None, stored["items"], path)))
            case "deque":
                items = self._items(current, stored["items"], path)
                return _refilled(current, deque(items, stored["maxlen"]))
            case "namedtuple":
                items = self._items(current, stored["items"], path)
                return self._class(stored["class"], path)._make(items)
            case "dict":
                keys = self._items(None, stored["keys"], path)
                entries = self._entries(current, dict(zip(keys, stored["items"])), path)  # noqa: B905
                if factory := DEFAULT_FACTORIES.get(stored["of"]):
                    entries = defaultdict(factory, entries)
                return _refilled(
                    current, Counter(entries) if stored["of"] == "Counter" else entries
                )
            case "generator":
                kind = next(each for each in GENERATORS if class_path(each) == stored["class"])
                _, write, make = GENERATORS[kind]
                write(rng := current if isinstance(current, kind) else make(), stored["state"])
                return rng
            case "array":
                return self._late_array(late, stored)
            case "updater":
                late = late if isinstance(late, Updater) else self._new_updater(stored, path)
            case "object" if class_path(type(late)) != stored["$class"]:
                late = self._new_object(stored, path)
        return None if late is None else self._object(late, stored, path)

    def _late_array(self, current: Any, stored: State) -> Any:
        value = _filled(current, stored["value"])
        if value is current or not isinstance(value, Tensor):
            return value
        value = value.to(self._device) if stored["on_device"] else value
        value = nn.Parameter(value, requires_grad=False) if stored["is_parameter"] else value
        return value.requires_grad_(stored["is_trained"])

    def _new_object(self, stored: State, path: Path) -> Any:
        cls = self._class(stored["$class"], path)
        if "$like" in stored:
            return copy.deepcopy(self._baseline.module_like(stored["$like"]))
        if issubclass(cls, torch.optim.Optimizer):
            groups = [[*map(self._referred, group)] for group in stored["$parameters"]]
            is_ready = all(each is not None for group in groups for each in group)
            return cls([{"params": group} for group in groups]) if is_ready else None
        made = cls.__new__(cls)
        if isinstance(made, nn.Module):
            nn.Module.__init__(made)
            made._buffers.update(dict.fromkeys(stored["$buffers"]))
        return made

    def _new_updater(self, stored: State, path: Path) -> Any:
        network, *holder = map(self._referred, stored["holders"])
        if network is None or None in holder:
            return None
        module, name = stored["loss"]
        if not holder and module not in self._baseline.own_modules:
            raise RunError(f"the checkpoint's {dotted(path)} needs the loss {module}:{name}.")
        loss = getattr(holder[0] if holder else sys.modules[module], name)
        return self._root.updater_for(network, loss, stored["clip"])

    def _object(self, value: Any, stored: State, path: Path) -> Any:
        stored = {name: each for name, each in stored.items() if not name.startswith("$")}
        if isinstance(value, torch.optim.Optimizer):
            value.load_state_dict(value.state_dict() | copy.deepcopy(stored))
        elif isinstance(value, Updater):
            value.load_state_dict(stored)
        elif isinstance(value, nn.Module | torch.optim.lr_scheduler.LRScheduler) or not hasattr(
            value, "load_state_dict"
        ):
            self._attributes(value, stored, path)
        else:
            value.load_state_dict(self.restore(None, stored, path))
        return value

    def _attributes(self, value: Any, stored: State, path: Path) -> None:
        for name, each in stored.items():
            current = getattr(value, name, None)
            new = self.restore(current, each, (*path, name))
            if new is current and hasattr(value, name):
                continue
            if isinstance(value, nn.Module):
                setattr(value, name, new)
            else:  # It may be a frozen dataclass.
                vars(value)[name] = new

    def _items(self, current: Any, stored: Any, path: Path) -> list[Any]:
        held = dict(enumerate(current)) if isinstance(current, list | tuple | deque) else {}
        return [*self._entries(held, dict(enumerate(stored)), path).values()]

    def _entries(self, current: Any, stored: dict[Any, Any], path: Path) -> dict[Any, Any]:
        held = current if isinstance(current, dict) else {}
        return {k: self.restore(held.get(k), each, (*path, k)) for k, each in stored.items()}

    def _referred(self, path: Path) -> Any:
        self._has_gaps = True
        return value_at(self._root, path)

    def _class(self, name: str, path: Path) -> Any:
        if found := self._baseline.rebuildable(name):
            return found
        raise RunError(f"the checkpoint's {dotted(path)} is a {name}, which has not been imported.")


def _filled(current: Any, stored: Any) -> Any:
    """`current` with the stored values, or a copy of those where they do not fit."""
    if isinstance(stored, np.ndarray):
        is_array = isinstance(current, np.ndarray) and current.flags.writeable
        if not (is_array and (current.shape, current.dtype) == (stored.shape, stored.dtype)):
            return stored.copy()
        current[...] = stored
        return current
    stored = stored.detach()
    if not (isinstance(current, Tensor) and current.shape == stored.shape):
        return stored.clone()
    if current.dtype != stored.dtype or (0 in current.stride() and current.numel()):
        return stored.to(current.device, copy=True)
    with torch.inference_mode(current.is_inference()), torch.no_grad():
        current.copy_(stored)
    return current


def _refilled(current: Any, new: Any) -> Any:
    """Something else may hold the same container, and a `defaultdict` keeps its factory."""
    if not isinstance(current, dict if isinstance(new, dict) else type(new)):
        return new
    current.clear()
    if isinstance(new, dict):
        for key, value in new.items():  # A subclass's `update` may mean something else.
            current[key] = value
    else:
        getattr(current, "update" if isinstance(new, set) else "extend")(new)
    return current
