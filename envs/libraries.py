"""The packages that register envs with Gymnasium: those of our extras, and plugins."""

import contextlib
import importlib
import importlib.metadata
import io
import sys
import warnings
from typing import Any, SupportsFloat

import gymnasium

from ..common.imports import missing_extra
from ..contracts import ConfigError
from .tasks.robotics import with_goals
from .wrappers.observations import DropKeys

# By `env.library`, which is also the name of the extra and of the preset for any id.
_PACKAGES = {"minigrid": "minigrid", "robotics": "gymnasium_robotics"}
_ID_PREFIXES = {
    "minigrid": ("MiniGrid-", "BabyAI-"),
    "robotics": ("Fetch", "Hand", "AdroitHand", "AntMaze", "PointMaze", "FrankaKitchen"),
}
_loaded_plugins: set[importlib.metadata.EntryPoint] = set()


def register_envs(library: str) -> None:
    if library not in _PACKAGES:
        return
    # Both greet whoever imports them.
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        try:
            importlib.import_module(_PACKAGES[library])
        except ImportError as error:
            raise missing_extra(library, "env.library") from error


def register_plugins(env_id: str) -> None:
    """Load `gymnasium.envs` entry points until one gives the id. Gymnasium 1 loads none itself.

    A plugin may leave the namespace of its ids to its own name.
    """
    namespace, _, _ = env_id.rpartition("/")
    plugins = importlib.metadata.entry_points(group="gymnasium.envs")
    for plugin in sorted(plugins, key=lambda each: each.name != namespace):
        if env_id in gymnasium.registry:
            return
        if plugin in _loaded_plugins:
            continue
        is_named = plugin.name == namespace
        within = gymnasium.envs.registration.namespace(namespace) if is_named else None
        try:
            with within or contextlib.nullcontext(), warnings.catch_warnings(action="ignore"):
                if callable(register := plugin.load()):
                    register()
        except ImportError as error:
            if is_named:
                raise ConfigError(f"cannot load {plugin.value} ({error}).", "env.id") from error
        _loaded_plugins.add(plugin)


def library_to_register(env_id: str) -> str | None:
    """The library that an unknown id seems to be from, unless its ids are known already."""
    for library, prefixes in _ID_PREFIXES.items():
        if env_id.startswith(prefixes) and _PACKAGES[library] not in sys.modules:
            return library
    return None


def adapt(env: gymnasium.Env[Any, Any], library: str) -> gymnasium.Env[Any, Any]:
    """Not left to `env.wrappers`, where a user's own list would replace it."""
    if library == "robotics":
        return with_goals(env)
    if library != "minigrid":
        return env
    if "mission" in getattr(env.observation_space, "spaces", ()):
        env = DropKeys(env, ["mission"])
    return _PaidEndIsSuccess(env)


class _PaidEndIsSuccess(gymnasium.Wrapper[Any, Any, Any, Any]):
    """MiniGrid ends an episode both at the goal and in lava, and only pays for the first."""

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = self.env.step(action)
        is_success = terminated and float(reward) > 0
        return seen, reward, terminated, truncated, {**info, "is_success": is_success}
