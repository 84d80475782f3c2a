"""Runs envs that have the old Gym interface."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium import spaces

from ..contracts import ConfigError, Space, children_of


def modernize(env: Any) -> gymnasium.Env[Any, Any]:
    """The env itself if it is a Gymnasium one, or else an adapter around it."""
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise ConfigError("the env is a vector env. Set it to true.", "env.batched")
    for name in ("reset", "step", "observation_space", "action_space"):
        if not hasattr(env, name):
            raise ConfigError(f"{type(env).__name__} is not an env: it has no {name}.", "env")
    if isinstance(env, gymnasium.Env) and _has_new_reset(env):
        return env
    return OldGymAdapter(env)


def _has_new_reset(env: Any) -> bool:
    reset = getattr(env, "unwrapped", env).reset
    return _takes(reset, "seed") and "return_info" not in inspect.signature(reset).parameters


def _takes(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def _convert_space(space: Any) -> Space:
    """By the name of its class, or of one that it derives from, as Gym may not be installed."""
    if isinstance(space, spaces.Space):
        return space
    for kind in type(space).__mro__:
        match kind.__name__:
            case "Box":
                return spaces.Box(space.low, space.high, dtype=space.dtype)
            case "Discrete":
                return spaces.Discrete(space.n, start=getattr(space, "start", 0))
            case "MultiDiscrete":
                return spaces.MultiDiscrete(space.nvec)
            case "MultiBinary":
                return spaces.MultiBinary(space.n)
            case "Dict":
                return spaces.Dict([(k, _convert_space(v)) for k, v in space.spaces.items()])
            case "Tuple":
                return spaces.Tuple(map(_convert_space, space.spaces))
            case "Sequence":
                return spaces.Sequence(_convert_space(space.feature_space))
            case "Text":
                letters = space.character_set
                return spaces.Text(space.max_length, min_length=space.min_length, charset=letters)
    return _Foreign(space)


class _Foreign(spaces.Space[Any]):
    """One that Gymnasium has no like of. A wrapper may still drop or convert it."""

    is_np_flattenable = False

    def __init__(self, space: Any) -> None:
        super().__init__()
        self._text = repr(space)

    def __repr__(self) -> str:
        return self._text


class OldGymAdapter(gymnasium.Env[Any, Any]):
    """Takes `env.seed`, a `reset` that gives only the observation, and a four-value `step`."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.observation_space = _convert_space(env.observation_space)
        self.action_space = _convert_space(env.action_space)
        self._has_new_reset = _has_new_reset(env)
        layers = (env, getattr(env, "unwrapped", env))
        self._takes_options = all(_takes(each.reset, "options") for each in layers)

    def check_options(self, options: dict[str, Any]) -> None:
        if options and not self._takes_options:
            raise ConfigError(
                f"{type(self.env).__name__} is an old Gym env whose reset takes no options, so "
                "these would have no effect. Give its reset the argument `options`."
            )
        if hasattr(self.env, "check_options"):
            self.env.check_options(options)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if options and not self._takes_options:
            self.check_options(options)
        given = {"options": options} if options else {}
        if self._has_new_reset:
            result = self.env.reset(seed=seed, **given)
        else:
            if seed is not None and hasattr(self.env, "seed"):
                self.env.seed(seed)
            result = self.env.reset(**given)
        return result if self._has_info(result) else (result, {})

    def _has_info(self, result: Any) -> bool:
        """A pair that ends in a dictionary may also be the observation itself."""
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            return False
        last = children_of(self.observation_space).get("1")
        return not (isinstance(last, spaces.Dict) and last.keys() == result[1].keys())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, *flags, info = self.env.step(action)
        if len(flags) == 1:
            truncated = bool(flags[0] and info.get("TimeLimit.truncated"))
            flags = [flags[0] and not truncated, truncated]
        return observation, reward, flags[0], flags[1], info

    def render(self) -> Any:
        if "mode" in inspect.signature(self.env.render).parameters:
            return self.env.render(mode=self.render_mode)
        return self.env.render()

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()
