"""An env's factory that was given in Python, and how the caller's code gets to other processes."""

import contextlib
import dataclasses
import functools
import importlib
import pickle
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from ...common.handover import FACTORY, find, is_callers, is_offering, packed
from ...contracts import ConfigError
from ..config.schema import RunConfig
from ..config.trees import flat
from .fingerprints import fingerprint, import_path_of, is_importable
from .labels import label_of
from .named import code_in
from .sources import top_name

_SEND_LESS = "Open such things inside the factory or the class, and not beside it."


class Factory:
    """It takes the arguments of the callable inside."""

    def __init__(self, make: Callable[..., Any]) -> None:
        functools.update_wrapper(self, make, updated=())
        self._make = make
        self.metadata = getattr(make, "metadata", None)
        # Taken now, since making and stepping envs may change what it refers to.
        self.fingerprint = fingerprint(make)

    def __call__(self, **kwargs: Any) -> Any:
        env = self._make(**kwargs)
        core = getattr(env, "unwrapped", env)
        if _made.get(id(core)) is core and core is not None:
            raise ConfigError(
                "the factory gave the same env twice, and a run needs several of its own. Make "
                "the env inside it, as in env=lambda: MyEnv().",
                "env",
            )
        with contextlib.suppress(TypeError):  # What is no env is refused by the caller.
            _made[id(core)] = core
        return env


_made: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def entry_point_of(factory: Any) -> str:
    """Its import path, or if it has none, one that only the calling program knows."""
    if isinstance(factory, str):
        raise ConfigError(
            f"it takes a factory. Put {'env.id' if '-v' in factory else 'env'}={factory} into "
            "the config.",
            "env",
        )
    if not callable(factory):
        raise ConfigError(
            f"it takes a factory, as a run makes several envs, and got a {type(factory).__name__}. "
            "Give the class, or a function such as lambda: MyEnv().",
            "env",
        )
    return import_path_of(factory) or FACTORY + label_of(factory)


def fingerprints_of(paths: Iterable[str]) -> list[str]:
    """Of those that are the calling program's, and so have no source to read."""
    targets = map(find, filter(is_callers, paths))
    return [
        each.fingerprint if isinstance(each, Factory) else fingerprint(each) for each in targets
    ]


def check_sendable(config: RunConfig, in_sweep: bool = False, on_cluster: bool = False) -> None:
    """Refuse what the processes that a run starts could not get from the calling program."""
    if not is_offering():
        return
    launcher, document = config.launcher, dataclasses.asdict(config)
    named = {*code_in(document), ("env", str(flat(document).get("env.entry_point")))}
    if not (in_sweep or launcher.ranks > 1):
        has_workers = launcher.workers or config.wandb.wants_videos
        named = {(key, path) for key, path in named if has_workers and key.startswith("env")}
    for key, path in sorted(each for each in named if is_callers(each[1])):
        name = path.removeprefix(FACTORY)
        find(path)
        if on_cluster or launcher.hostfile:
            raise ConfigError(f"other machines cannot get {name}. Put it in a module.", key)
        try:
            packed(path)
        except Exception as error:
            raise ConfigError(
                f"{name} cannot be sent to other processes: {error}. {_SEND_LESS}", key
            ) from error


def pack(target: Any) -> bytes:
    """Its pickle, with the envs that this program has registered, as it may make them by id."""
    import cloudpickle

    own = getattr(getattr(target, "__wrapped__", target), "__module__", None)
    by_value = [sys.modules[own]] if own in sys.modules and not is_importable(own) else []
    with contextlib.ExitStack() as stack:
        for module in by_value:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return pickle.dumps(_Parcel(cloudpickle.dumps(target), *_registered(cloudpickle.dumps)))


def _registered(dumps: Callable[[Any], bytes]) -> tuple[set[str], dict[str, bytes]]:
    """The imported packages that have envs, and each spec that is not Gymnasium's own."""
    packages, specs = set(), {}
    for name, spec in getattr(sys.modules.get("gymnasium"), "registry", {}).copy().items():
        path = spec.entry_point if isinstance(spec.entry_point, str) else ""
        if top_name(path) in sys.modules and is_importable(top_name(path)):
            packages.add(top_name(path))
        with contextlib.suppress(Exception):  # It may be a leftover that the run never makes.
            whole = dataclasses.replace(spec, entry_point=find(path)) if is_callers(path) else spec
            specs[name] = dumps(whole)
    return packages, specs


@dataclasses.dataclass(frozen=True)
class _Parcel:
    target: bytes
    packages: set[str]
    specs: dict[str, bytes]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self.target, self.packages, self.specs)


def _unpack(target: bytes, packages: set[str], specs: dict[str, bytes]) -> Any:
    import gymnasium

    for package in sorted(packages):  # They would warn of ids that are there before them.
        importlib.import_module(package)
    for name in specs.keys() - gymnasium.registry.keys():
        with contextlib.suppress(Exception):
            gymnasium.registry[name] = pickle.loads(specs[name])
    return pickle.loads(target)
