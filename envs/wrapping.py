"""Puts the wrappers that a config lists around an env."""

import functools
import typing
from collections.abc import Sequence
from typing import Any, SupportsFloat

import gymnasium

from ..common.imports import bind_target
from ..contracts import ConfigError, State, Target, keys_of
from .config import EnvConfig
from .conformance import observation_check, reset_result, step_result
from .goals import WrappedGoalEnv
from .layers import Adoption, Layers, prepare_for
from .libraries import adapt
from .wrappers import SHORT_NAMES
from .wrappers.scores import BatchScoreKeeper, ScoreKeeper

_Env = gymnasium.Env[Any, Any]
_KEY = "env.wrappers"
# They would cast or broadcast an observation that does not fit its space, and so hide it.
_RELYING_ON_THE_SPACE = (
    *("ActionMask", "AddReturn", "FrameStack", "History", "ObservationNoise", "SelectFeatures"),
    *("FlattenObservation", "FrameStackObservation", "NormalizeObservation"),
    *("GrayscaleObservation", "RescaleObservation", "ResizeObservation", "TimeAwareObservation"),
)


def wrap(env: _Env, targets: Sequence[Target]) -> _Env:
    if not targets:
        return env
    env = ScoreKeeper(env)
    wrappers: list[functools.partial[Any]] = []
    is_checked = False
    for target in targets:
        wrapper = _bind(target)
        kind = wrapper.args[0].func if wrapper.func is _apply_known else wrapper.func
        is_known = getattr(kind, "__module__", "").startswith(("drillbook.", "gymnasium."))
        relies = is_known and kind.__name__ in _RELYING_ON_THE_SPACE
        if relies and not is_checked:
            wrappers.append(functools.partial(_Checked))
        wrappers.append(wrapper)
        is_checked = relies
    while wrappers:
        sets_goals_later = any(hasattr(each.func, "set_goal") for each in wrappers)
        if env.has_wrapper_attr("set_goal") and not sets_goals_later:
            return WrappedGoalEnv(env, wrappers)
        env = wrappers.pop(0)(env)
    return env


def wrap_batched(env: Any, targets: Sequence[Target], num_envs: int) -> Any:
    return _wrap_by_path(BatchScoreKeeper(env, num_envs), targets) if targets else env


def wrap_team(env: Any, targets: Sequence[Target]) -> Any:
    if not targets or hasattr(env, "agent_iter"):  # Its wrappers may make a parallel env of it.
        return _wrap_by_path(env, targets)
    from .wrappers.team_scores import TeamScoreKeeper

    return _wrap_by_path(TeamScoreKeeper(env), targets)


def wrap_as_trained(env: Any, config: EnvConfig, state: State) -> Any:
    """A bare env in a run's wrappers, which have the `state` of training and keep to it."""
    if config.batched:
        env = wrap_batched(env, config.wrappers, env.num_envs)
    elif config.library == "pettingzoo":
        env = wrap_team(env, config.wrappers)
    else:
        env = wrap(adapt(env, config.library), config.wrappers)
    if not state:
        return env
    layers = Layers(env, in_mid_episode=config.batched)
    prepare_for(state, env.reset)
    adoption = Adoption(layers, state)
    return _Renewed(env, adoption) if isinstance(env, gymnasium.Wrapper) else env


class _Checked(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: _Env) -> None:
        super().__init__(env)
        self._check = observation_check(env.observation_space)

    def reset(self, **start: Any) -> tuple[Any, dict[str, Any]]:
        seen, info = reset_result(self.env.reset(**start))
        return self._check(seen), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = step_result(self.env.step(action))
        return self._check(seen), reward, terminated, truncated, info


class _Renewed(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: _Env, adoption: Adoption) -> None:
        super().__init__(env)
        self._adoption = adoption

    def reset(self, **start: Any) -> tuple[Any, dict[str, Any]]:
        self._adoption.renew()
        return self.env.reset(**start)


def _wrap_by_path(env: Any, targets: Sequence[Target]) -> Any:
    for target in targets:
        wrapper = bind_target(target, _KEY, positional=1)
        is_known = getattr(wrapper.func, "__module__", "").startswith("gymnasium.")
        env = _apply_known(wrapper, env) if is_known else wrapper(env)
    return env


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
        if "AutoresetMode" in cause:
            cause += ". Use an env that is not batched, with the wrapper for single envs"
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
