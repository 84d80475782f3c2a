"""From a learner's attributes to a tree of tensors, arrays and plain data.

An object becomes a dictionary of its attributes. It leaves out plain data that is still as the
constructor left it, so that what follows from the config or the rank is worked out anew on a
resume. What a checkpoint has no type for becomes a dictionary whose "$kind" names it.
"""

import sys
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import RunError, State
from ..backend.updater import Updater
from ..policy import Policy
from .parts import (
    DEFAULT_FACTORIES,
    GENERATORS,
    STATELESS,
    Path,
    attributes_of,
    class_path,
    declared,
    dotted,
)

_KEPT = {"$kind": "kept"}


@dataclass
class Baseline:
    """What a learner held when its constructor ended. A resume starts from the same."""

    root: Any
    # Objects that are no part of its state, such as its envs.
    given: list[Any]
    # The Python modules that define the learner and its components.
    own_modules: set[str]
    # Whether to refuse what cannot be saved, which a learner's own `state_dict` may see to.
    is_strict: bool
    objects: dict[Path, Any] = field(default_factory=dict)
    constants: dict[Path, Any] = field(default_factory=dict)
    per_env: list[Path] = field(default_factory=list)

    def record(self) -> None:
        Saver(self, is_first=True).state()

    def rebuildable(self, path: str) -> Any:
        """The class of this name, if a checkpoint may ask for an instance. It imports nothing."""
        module, _, name = path.partition(":")
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = vars(found).get(part) if hasattr(found, "__dict__") else None
        bases = (nn.Module, torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler)
        is_class = isinstance(found, type)
        is_own = is_class and found.__module__ in self.own_modules
        is_known = is_class and (issubclass(found, bases) or found is SimpleNamespace)
        return found if is_own or is_known else None

    def module_like(self, description: str) -> nn.Module | None:
        modules = (each for each in self.objects.values() if isinstance(each, nn.Module))
        return next((each for each in modules if repr(each) == description), None)


class Saver:
    """One walk over the attributes. A value is late if the constructor did not put it there."""

    def __init__(self, baseline: Baseline, is_first: bool = False) -> None:
        self._baseline, self._is_first = baseline, is_first
        self._given = set(map(id, baseline.given))
        self._paths: dict[int, Path] = {id(baseline.root): ()}
        # Late optimisers name their parameters by path, which is known once the walk is over.
        self._references: list[tuple[list[Any], Path]] = []
        self.optimized: list[Tensor] = []
        self.trainable: dict[Tensor, Path] = {}

    def state(self) -> State:
        state = self._attributes(self._baseline.root, (), is_late=False, weights_only=False)
        for values, path in self._references:
            if any(id(each) not in self._paths for each in values):
                self._refuse(path, "trains something that no attribute holds")
            values[:] = [self._paths.get(id(each)) for each in values]
        return state

    def save(self, value: Any, path: Path, is_late: bool, weights_only: bool = False) -> Any:
        if isinstance(value, np.generic):
            return {"$kind": "number", "dtype": value.dtype.str, "value": value.item()}
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, bytes):
            return {"$kind": "bytes", "hex": value.hex()}
        if isinstance(value, weakref.ref):  # torch's recurrent layers keep some, as a cache.
            return None
        if self._is_first:
            self._baseline.objects[path] = value
        if id(value) in self._paths:
            return {"$kind": "same", "path": self._paths[id(value)]}
        first = None if is_late else self._baseline.objects.get(path)
        if isinstance(value, STATELESS) or id(value) in self._given:
            is_kept = first is value or (type(first) is type(value) and first == value)
            return _KEPT if is_kept else self._save_late_constant(value, path)
        if isinstance(value, Tensor | np.ndarray):
            return self._array(value, path, first is value)
        if isinstance(value, list | tuple | deque | set | frozenset | dict):
            return self._container(value, path, is_late, weights_only)
        if type(value) in GENERATORS:
            state = GENERATORS[type(value)][0](value)
            return {"$kind": "generator", "class": class_path(type(value)), "state": state}
        self._paths[id(value)] = path
        if isinstance(value, nn.Module | torch.optim.Optimizer | Updater):
            is_late = first is not value
        else:  # One of the same class serves as well.
            is_late = type(first) is not type(value)
        return self._object(value, path, is_late, weights_only)

    def _save_late_constant(self, value: Any, path: Path) -> Any:
        if isinstance(value, torch.dtype):
            return {"$kind": "dtype", "name": str(value).removeprefix("torch.")}
        if isinstance(value, torch.device):
            return {"$kind": "device", "type": value.type}
        return self._refuse(path, f"has become a {type(value).__name__} since the start")

    def _array(self, value: Any, path: Path, is_original: bool) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            return self._refuse(path, "is an array of Python objects")
        if isinstance(value, Tensor) and nn.parameter.is_lazy(value):
            return self._refuse(path, "belongs to a lazy layer, which has no size yet")
        is_tensor = isinstance(value, Tensor)
        is_parameter = isinstance(value, nn.Parameter)
        is_trained = is_tensor and value.requires_grad and value.is_leaf
        if is_trained:
            self.trainable[value] = path
        if is_parameter or is_trained:
            self._paths[id(value)] = path
        elif is_tensor:
            value = value.detach()
        on_device = is_tensor and not value.is_cpu
        if is_original or not (
            is_parameter or is_trained or on_device or path in self._baseline.objects
        ):
            return value
        flags = {"is_parameter": is_parameter, "is_trained": is_trained, "on_device": on_device}
        return {"$kind": "array", "value": value, **flags}

    def _container(self, value: Any, path: Path, is_late: bool, weights_only: bool) -> Any:
        def items(pairs: Iterable[tuple[Any, Any]]) -> list[Any]:
            return [self.save(each, (*path, key), is_late, weights_only) for key, each in pairs]

        if isinstance(value, set | frozenset):
            return {"$kind": "set", "items": items(enumerate(sorted(value, key=repr)))}
        if isinstance(value, deque):
            return {"$kind": "deque", "maxlen": value.maxlen, "items": items(enumerate(value))}
        if hasattr(value, "_fields"):
            name = class_path(type(value))
            if not self._baseline.rebuildable(name):
                return self._refuse(path, f"is a {type(value).__name__}")
            return {"$kind": "namedtuple", "class": name, "items": items(enumerate(value))}
        if not isinstance(value, dict):
            return (tuple if isinstance(value, tuple) else list)(items(enumerate(value)))
        if type(value) not in (defaultdict, Counter) and all(type(k) in (str, int) for k in value):
            return dict(zip(value, items(value.items()), strict=True))
        factory = getattr(value, "default_factory", None)
        if factory and factory not in DEFAULT_FACTORIES.values():
            if is_late or not isinstance(self._baseline.objects.get(path), defaultdict):
                return self._refuse(path, "is a defaultdict of a function, made since the start")
            factory = None
        keys = [self.save(key, (*path, "key"), is_late=True) for key in value]
        kind = "Counter" if isinstance(value, Counter) else factory and factory.__name__
        return {"$kind": "dict", "of": kind, "keys": keys, "items": items(value.items())}

    def _object(self, value: Any, path: Path, is_late: bool, weights_only: bool) -> Any:
        if isinstance(value, Updater):
            return self._updater(value, path, is_late)
        name, recipe = class_path(type(value)), dict[str, Any]()
        if is_late:
            if not self._baseline.rebuildable(name):
                return self._refuse(path, f"has become a {type(value).__name__} since the start")
            recipe = {"$kind": "object", "$class": name}
        if isinstance(value, torch.optim.Optimizer):
            return recipe | self._optimizer(value, path, is_late)
        if isinstance(value, nn.Module):
            weights_only |= isinstance(value, Policy)
            if is_late:
                recipe |= self._module_recipe(value, path)
                weights_only |= "$like" in recipe
        elif _has_state_methods(value) and not is_late:
            return self.save(value.state_dict(), (*path, "state_dict()"), is_late=True)
        elif not hasattr(value, "__dict__"):
            return self._refuse(path, f"is a {type(value).__name__}")
        return recipe | self._attributes(value, path, is_late, weights_only)

    def _module_recipe(self, module: nn.Module, path: Path) -> State:
        """A copy of a policy, or of one of our layers, is made again as a copy."""
        is_ours = isinstance(module, Policy) or type(module).__module__.startswith("drillbook.")
        if is_ours and self._baseline.module_like(repr(module)) is not None:
            return {"$like": repr(module)}
        if isinstance(module, Policy) or module._forward_hooks or module._forward_pre_hooks:
            self._refuse(path, f"has become a {type(module).__name__} since the start")
        return {"$buffers": list(module._buffers)}

    def _optimizer(self, optimizer: torch.optim.Optimizer, path: Path, is_late: bool) -> State:
        state = optimizer.state_dict()
        groups = [list(group["params"]) for group in optimizer.param_groups]
        self.optimized += [each for group in groups for each in group]
        if is_late:
            self._references += [(group, path) for group in groups]
            return {"$parameters": groups, **state}
        if self._is_constant(state["param_groups"], (*path, "param_groups")):
            del state["param_groups"]
        return state

    def _updater(self, updater: Updater, path: Path, is_late: bool) -> Any:
        self.optimized += updater.parameters
        if not is_late:
            return updater.state_dict()
        loss: Any = updater.loss
        holders = [updater.network, *([loss.__self__] if hasattr(loss, "__self__") else [])]
        name, module = getattr(loss, "__name__", ""), getattr(loss, "__module__", "")
        is_global = module in self._baseline.own_modules and name in vars(sys.modules[module])
        if not (len(holders) == 2 or is_global):
            return self._refuse(path, "is a late updater, whose loss has no name to be found by")
        self._references.append((holders, path))
        recipe = {"holders": holders, "loss": (module, name), "clip": updater.max_grad_norm}
        return {"$kind": "updater", **recipe, **updater.state_dict()}

    def _attributes(self, value: Any, path: Path, is_late: bool, weights_only: bool) -> State:
        baseline, state = self._baseline, {}
        per_env = [(*path, name) for name in declared(value, "per_env")]
        if self._is_first:
            baseline.per_env += per_env
        elif not set(per_env) <= set(baseline.per_env):
            self._refuse(path, "has per_env state, and was made since the start")
        apart = {*declared(value, "transient"), *declared(value, "per_env")}
        for name, part in attributes_of(value, weights_only).items():
            if name not in apart:
                saved = self.save(part, (*path, name), is_late, weights_only)
                if is_late or not self._is_constant(saved, (*path, name)):
                    state[name] = saved
        return state

    def _is_constant(self, saved: Any, path: Path) -> bool:
        constants = self._baseline.constants
        if not (self._is_first or path in constants) or _must_be_stored(saved):
            return False
        if self._is_first:
            constants[path] = saved
        return bool(constants[path] == saved)

    def _refuse(self, path: Path, cause: str) -> Any:
        if self._baseline.is_strict or path[0] == "components":
            raise RunError(
                f"{type(self._baseline.root).__name__}.{dotted(path)} {cause}, which a checkpoint "
                "cannot bring back. Hold modules, optimisers, tensors, arrays or plain data, or "
                "name the attribute in its class's `transient` if a resume can do without it."
            )
        return _KEPT


def _has_state_methods(value: Any) -> bool:
    is_scheduler = isinstance(value, torch.optim.lr_scheduler.LRScheduler)
    return hasattr(value, "state_dict") and hasattr(value, "load_state_dict") and not is_scheduler


def _must_be_stored(saved: Any) -> bool:
    """Arrays and generators may have been drawn from no seed, so they count even if unchanged."""
    if isinstance(saved, dict):
        return saved.get("$kind") == "generator" or any(map(_must_be_stored, saved.values()))
    if isinstance(saved, list | tuple):
        return any(map(_must_be_stored, saved))
    return isinstance(saved, Tensor | np.ndarray)
