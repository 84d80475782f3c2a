"""Maps `algo.name` to a learner and its config class."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING

from ... import algos
from ...algos.config import AlgoConfig
from ...common.imports import import_path, suggest
from ...contracts import ConfigError

if TYPE_CHECKING:
    from ...algos.algorithm import Algorithm


_SPELLINGS = {"MetaTD3": "meta_td3", "TD3BC": "td3_bc"}
_CLASS_OF = {_SPELLINGS.get(each, each.lower()): each for each in algos.FOLDERS}
# The import path of each learner.
BUILT_IN = {
    name: f"drillbook.algos.{algos.FOLDERS[each]}.learner:{each}"
    for name, each in _CLASS_OF.items()
}
REGISTERED: dict[str, str] = {}


def register_algo(name: str, learner: str | type[Algorithm]) -> None:
    """Make `algo=NAME` pick a learner, given as a class or as its import path `module:Class`.

    The path is stored with each run, because ranks and `resume` start in fresh processes.
    """
    path = learner if isinstance(learner, str) else f"{learner.__module__}:{learner.__qualname__}"
    if name in BUILT_IN:
        raise ConfigError(f"{name} is a built-in algorithm. Register yours under another name.")
    if path.startswith("__main__") or "<locals>" in path:
        raise ConfigError(
            f"other processes cannot import {path}. Define it at the top level of a module."
        )
    REGISTERED[name] = path


def config_class(name: str, entry_point: str | None) -> type[AlgoConfig]:
    if entry_point is None and name in BUILT_IN:
        found: type[AlgoConfig] = getattr(algos, f"{_CLASS_OF[name]}Config")  # It needs no torch.
        return found
    found = learner_class(name, entry_point).Config
    declared = map(str, inspect.get_annotations(found).values())
    if "__dataclass_fields__" not in vars(found) and any("ClassVar" not in t for t in declared):
        raise ConfigError(
            f"the fields of {found.__name__} would be ignored. Put "
            "@dataclass(frozen=True, kw_only=True) above it.",
            "algo.name",
        )
    return found


def learner_class(name: str, entry_point: str | None) -> type[Algorithm]:
    path = entry_point or BUILT_IN.get(name, name)
    if not {":", "."} & set(path):
        hint = suggest(name, [*BUILT_IN, *REGISTERED])
        raise ConfigError(f"no algorithm is called {name}. {hint}", "algo.name")
    from ...algos.algorithm import Algorithm

    learner = import_path(path, "algo.name")
    if not (isinstance(learner, type) and issubclass(learner, Algorithm)):
        raise ConfigError(f"{path} must be a subclass of drillbook.Algorithm.", "algo.name")
    return learner
