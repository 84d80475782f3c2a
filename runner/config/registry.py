"""Maps `algo.name` to a learner and its config class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...algos.config import AlgoConfig
from ...common.imports import import_path, suggest
from ...contracts import ConfigError

if TYPE_CHECKING:
    from ...algos.algorithm import Algorithm


@dataclass(frozen=True)
class _BuiltIn:
    # The config class has a path of its own, so that validating imports no torch.
    config: str
    learner: str


_CLASSES = {
    "trpo": "TRPO",
    "ppo": "PPO",
    "a2c": "A2C",
    "acktr": "ACKTR",
    "reinforce": "REINFORCE",
    "ddpg": "DDPG",
    "td3": "TD3",
    "sac": "SAC",
    "dqn": "DQN",
    "meta_td3": "MetaTD3",
}
BUILT_IN = {
    name: _BuiltIn(
        f"drillbook.algos.{name}.config:{cls}Config", f"drillbook.algos.{name}.learner:{cls}"
    )
    for name, cls in _CLASSES.items()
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
        found: type[AlgoConfig] = import_path(BUILT_IN[name].config, "algo.name")
        return found
    return learner_class(name, entry_point).Config


def learner_class(name: str, entry_point: str | None) -> type[Algorithm]:
    path = entry_point or (BUILT_IN[name].learner if name in BUILT_IN else name)
    if not {":", "."} & set(path):
        hint = suggest(name, [*BUILT_IN, *REGISTERED])
        raise ConfigError(f"no algorithm is called {name}. {hint}", "algo.name")
    from ...algos.algorithm import Algorithm

    learner = import_path(path, "algo.name")
    if not (isinstance(learner, type) and issubclass(learner, Algorithm)):
        raise ConfigError(f"{path} must be a subclass of drillbook.Algorithm.", "algo.name")
    return learner
