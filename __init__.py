"""Reinforcement-learning experiments, declared in YAML. The names here are the public ones."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .algos.algorithm import Algorithm as Algorithm
    from .algos.component import Component as Component
    from .contracts import ConfigError as ConfigError
    from .contracts import RunError as RunError
    from .envs.monitor import Monitor as Monitor
    from .envs.monitor_files import LoadMonitorResultsError as LoadMonitorResultsError
    from .envs.monitor_files import get_monitor_files as get_monitor_files
    from .envs.monitor_files import load_results as load_results
    from .runner.api import evaluate as evaluate
    from .runner.api import resume as resume
    from .runner.api import train as train
    from .runner.config.registry import register_algo as register_algo
    from .runner.report.frame import load_runs as load_runs
    from .runner.stored_policy import load_policy as load_policy
    from .runner.training.callbacks.base import Callback as Callback
    from .runner.training.callbacks.base import Run as Run

# Imported on first use, so that a command which needs no torch or pandas starts at once.
_HOMES = {
    "Algorithm": "algos.algorithm",
    "Callback": "runner.training.callbacks.base",
    "Component": "algos.component",
    "ConfigError": "contracts",
    "LoadMonitorResultsError": "envs.monitor_files",
    "Monitor": "envs.monitor",
    "Run": "runner.training.callbacks.base",
    "RunError": "contracts",
    "evaluate": "runner.api",
    "get_monitor_files": "envs.monitor_files",
    "load_policy": "runner.stored_policy",
    "load_results": "envs.monitor_files",
    "load_runs": "runner.report.frame",
    "register_algo": "runner.config.registry",
    "resume": "runner.api",
    "train": "runner.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "algos":
        return importlib.import_module(".algos", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
