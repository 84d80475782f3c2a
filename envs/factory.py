"""Makes envs from their config."""

import contextlib
import dataclasses
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from ..common.imports import check_arguments, import_path, missing_extra, suggest
from ..contracts import PRESENT, ConfigError, Spaces
from .config import EnvConfig
from .conformance import refusing_exit
from .legacy import modernize
from .libraries import adapt, library_to_register, register_envs, register_plugins
from .teams import JointEnv
from .turns import OneSeat, is_turn_based, no_parallel_env
from .wrapping import wrap, wrap_batched, wrap_team

Env = gymnasium.Env[Any, Any]

_EXTRAS = {"gymnasium.envs.box2d": "box2d", "gymnasium.envs.mujoco": "mujoco"}


@refusing_exit
def make_env(config: EnvConfig, index: int = 0) -> Env:
    """The env at a global index, with its wrappers."""
    config = config.at(index)
    env: Env
    if config.library == "atari":
        from .atari import Atari, settings_of

        check_arguments(Atari, config.kwargs, "env.kwargs", positional=1)
        env = Atari(config.label, **settings_of(config.label) | config.kwargs)
    elif config.library == "pettingzoo":
        return JointEnv(_as_parallel(wrap_team(_make_parallel(config), config.wrappers), config))
    else:
        register_envs(config.library)
        env = adapt(_make_gymnasium(config), config.library)
    if config.wrappers and PRESENT in getattr(env.observation_space, "spaces", ()):
        raise ConfigError(
            "these wrap an env of one agent. Use env=pettingzoo, and PettingZoo's wrappers.",
            "env.wrappers",
        )
    return wrap(env, config.wrappers)


@refusing_exit
def make_batched(config: EnvConfig, num_envs: int, seed: int) -> Any:
    """An env that is a vector env itself, with its wrappers."""
    kwargs = {**config.kwargs, "num_envs": num_envs}
    if config.library == "envpool":
        pool = _make_envpool(config.label, {"seed": seed, **kwargs})
        return wrap_batched(pool, config.wrappers, num_envs)
    if config.entry_point:
        create = import_path(config.entry_point, "env.entry_point")
        check_arguments(create, kwargs, "env.kwargs")
        env = create(**kwargs)
    else:
        spec = _find_spec(config.label)
        if spec.vector_entry_point is None:
            raise ConfigError(
                f"{spec.id} has no vector entry point. Set it to false.", "env.batched"
            )
        spec = dataclasses.replace(spec, kwargs=spec.kwargs | config.kwargs)
        env = gymnasium.make_vec(spec, num_envs, vectorization_mode="vector_entry_point")
    if not isinstance(env, VectorEnv):
        raise ConfigError(f"{config.label} gave no Gymnasium VectorEnv.", "env.batched")
    return wrap_batched(env, config.wrappers, num_envs)


def spaces_of(env: Any) -> Spaces:
    """One env's spaces, also where `env` is batched."""
    if hasattr(env, "single_observation_space"):
        return Spaces(env.single_observation_space, env.single_action_space)
    return Spaces(env.observation_space, env.action_space)


def probe_spaces(config: EnvConfig) -> Spaces:
    """Make the env once, to meet its mistakes before anything is started."""
    env = make_batched(config, num_envs=1, seed=0) if config.batched else make_env(config)
    try:
        return spaces_of(env)
    finally:
        with contextlib.suppress(SystemExit):
            env.close()


def _make_parallel(config: EnvConfig) -> Any:
    """`id` is a registered one, such as `sisl/pursuit-v6`, or a module with a `parallel_env`."""
    if config.id and not all(map(importlib.util.find_spec, ("pettingzoo", "mpe2"))):
        raise missing_extra("pettingzoo", "env.library")
    key = "env.id" if config.id else "env.entry_point"
    found = config.entry_point or _team_entry_point(config.label)
    create = found if callable(found) else import_path(found, key)
    check_arguments(create, config.kwargs, "env.kwargs")
    try:
        return create(**config.kwargs)
    except TypeError as error:  # Its factories take any arguments, and pass them on.
        if "argument" not in str(error):
            raise
        raise ConfigError(f"{error}.", "env.kwargs") from None


def _team_entry_point(name: str) -> Any:
    """That of the parallel env, or else of the one whose agents are stepped in turns."""
    if "/" not in name:
        module = import_path(f"{name}:", "env.id")
        is_in_turns = hasattr(module, "env") and not hasattr(module, "parallel_env")
        return f"{name}:{'env' if is_in_turns else 'parallel_env'}"
    import_path("mpe2:", "env.id")  # It registers its own.
    known = import_path("pettingzoo:aec_registry", "env.id")
    known = {**known, **import_path("pettingzoo:parallel_registry", "env.id")}
    if name not in known:
        raise ConfigError(f"PettingZoo has no env {name}. {suggest(name, known)}", "env.id")
    return known[name].entry_point


def _as_parallel(env: Any, config: EnvConfig) -> Any:
    if not is_turn_based(env):
        return env
    if not env.metadata.get("is_parallelizable"):
        raise no_parallel_env(config.entry_point or _team_entry_point(config.label), "env")
    return import_path("pettingzoo.utils:aec_to_parallel", "env")(env)


def _make_gymnasium(config: EnvConfig) -> Env:
    if config.entry_point:
        spec = EnvSpec("Own-v0", import_path(config.entry_point, "env.entry_point"))
    else:
        spec = _find_spec(config.label)
    create = _load_entry_point(spec)

    def create_modern(**kwargs: Any) -> Env:
        check_arguments(create, kwargs, "env.kwargs")
        return _for_one_agent(create(**kwargs), config)

    # With this, Gymnasium opens a window for an env that only draws into arrays.
    metadata = getattr(create, "metadata", None)
    if isinstance(metadata, dict) and metadata.get("render_modes") == ["rgb_array"]:
        create_modern.metadata = metadata  # type: ignore[attr-defined]
    # Gymnasium's two checking wrappers cost time on every step, and guard against our mistakes.
    lean = dataclasses.replace(spec, entry_point=create_modern, order_enforce=False)
    kwargs = {"disable_env_checker": True, **config.kwargs}
    if "id" in kwargs:  # `make` has an argument of that name too.
        lean.kwargs = lean.kwargs | {"id": kwargs.pop("id")}
    return gymnasium.make(lean, **kwargs)


def _for_one_agent(env: Any, config: EnvConfig) -> Env:
    if is_turn_based(env):
        if config.seat is None:
            raise no_parallel_env(config.label, "env.seat")
        return OneSeat(env, config.seat)
    if config.seat is not None:
        raise ConfigError("this is no turn-based PettingZoo game. Leave it out.", "env.seat")
    if hasattr(env, "possible_agents"):
        raise ConfigError("this env has several agents. Use env=pettingzoo algo=ippo.", "env")
    return modernize(env)


def _load_entry_point(spec: EnvSpec) -> Callable[..., Any]:
    if callable(spec.entry_point):
        return spec.entry_point
    path = str(spec.entry_point)
    try:
        return gymnasium.envs.registration.load_env_creator(path)
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        for package, extra in _EXTRAS.items():
            if path.startswith(package):
                raise missing_extra(extra, "env.id") from error
        raise ConfigError(f"cannot import {path} ({error}). Install it.", "env.id") from error


def _find_spec(name: str) -> EnvSpec:
    module, _, env_id = name.rpartition(":")
    if module or env_id.startswith("ALE/") or "NoFrameskip" in env_id:
        import_path(f"{module or 'ale_py'}:", "env.id")
    if env_id not in gymnasium.registry:
        register_plugins(env_id)
    if env_id in gymnasium.registry:
        return gymnasium.registry[env_id]
    if (old_gym := sys.modules.get("gym")) is not None:
        try:
            old = old_gym.spec(env_id)
        except old_gym.error.Error:
            pass
        else:
            kwargs = getattr(old, "kwargs", None) or getattr(old, "_kwargs", {})
            limit = old.max_episode_steps
            return EnvSpec(env_id, old.entry_point, max_episode_steps=limit, kwargs=kwargs)
    hint = suggest(env_id, gymnasium.registry)
    if library := library_to_register(env_id):
        hint = f"Use env={library}, which knows such ids."
    elif not module:
        hint += " For an env that a module of yours registers, write module:Id-v0."
    raise ConfigError(f"no env is registered as {env_id}. {hint}", "env.id")


def _make_envpool(env_id: str, kwargs: dict[str, Any]) -> Any:
    try:
        import envpool
    except ImportError as error:
        raise missing_extra("envpool", "env.library") from error
    if env_id not in (known := envpool.list_all_envs()):
        raise ConfigError(f"EnvPool has no {env_id}. {suggest(env_id, known)}", "env.id")
    return envpool.make_gymnasium(env_id, **kwargs)
