"""Puts the wrappers that a config lists around one env."""

import functools
import typing
from collections.abc import Sequence
from typing import Any

import gymnasium

from ...contracts import ConfigError, Target, keys_of
from ..goals import WrappedGoalEnv
from ..imports import bind_target
from . import SHORT_NAMES
from .rewards import ReturnInInfo

_Env = gymnasium.Env[Any, Any]
_KEY = "env.wrappers"


def wrap(env: _Env, targets: Sequence[Target]) -> _Env:
    if not targets:
        return env
    env = ReturnInInfo(env, "raw_return")
    wrappers = [_bind(target) for target in targets]
    while wrappers:
        sets_goals_later = any(hasattr(each.func, "set_goal") for each in wrappers)
        if env.has_wrapper_attr("set_goal") and not sets_goals_later:
            env = WrappedGoalEnv(env, wrappers)
            break
        env = wrappers.pop(0)(env)
    return ReturnInInfo(env, "shaped_return")


def _bind(target: Target) -> functools.partial[Any]:
    entry = keys_of(target)
    if (name := str(entry.get("_target_"))) not in SHORT_NAMES:
        return bind_target(target, _KEY, positional=1)
    bound = bind_target({**entry, "_target_": SHORT_NAMES[name]}, _KEY, positional=1)
    return functools.partial(_apply_known, bound)


def _apply_known(wrapper: functools.partial[Any], env: _Env) -> Any:
    """These wrappers are known to work, so whatever they refuse is a mistake in the config."""
    kind: Any = wrapper.func
    try:
        is_ours = kind.__module__.startswith(str(__package__))
        return kind(env, **(_typed(kind, wrapper.keywords) if is_ours else wrapper.keywords))
    except (AssertionError, TypeError, ValueError, gymnasium.error.Error) as error:
        cause = " ".join(str(error).split()) or "it does not fit this env"
        end = "" if cause.endswith((".", "?", "…")) else "."
        raise ConfigError(f"{kind.__name__}: {cause}{end}", _KEY) from None


def _typed(kind: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    from pydantic import TypeAdapter, ValidationError  # Only workers that need it pay for it.

    hints, typed = typing.get_type_hints(kind.__init__, include_extras=True), {}
    for name, value in arguments.items():
        try:
            adapter = TypeAdapter(hints[name], config={"allow_inf_nan": False})
            typed[name] = adapter.validate_python(value)
        except ValidationError as error:
            raise ValueError(f"{name} is {value!r}. {error.errors()[0]['msg']}") from None
    return typed
