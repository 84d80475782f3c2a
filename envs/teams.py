"""A parallel PettingZoo env as one Gymnasium env, whose arrays have an axis for the agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ..common.teams import blank_team, put_agent
from ..contracts import MASK, PRESENT, REWARD, STATE, TERMINATED, Array, ConfigError, Space
from .conformance import (
    FLAG_TYPES,
    REWARD_TYPES,
    MismatchError,
    as_flag,
    as_reward,
    observation_check,
    reset_result,
    step_result,
)


def team_space(parts: Mapping[str, Space], agents: int) -> Dict:
    """`parts`, with what every team's observation has beside them."""
    shape = (agents,)
    flags = {key: MultiBinary(agents) for key in (PRESENT, TERMINATED)}
    return Dict([*parts.items(), *flags.items(), (REWARD, Box(-np.inf, np.inf, shape))])


class JointEnv(gymnasium.Env[Any, Any]):
    """Its reward is the mean of the agents', and its episode ends when no agent is left."""

    def __init__(self, env: Any) -> None:
        if not hasattr(env, "possible_agents"):
            raise ConfigError(
                "this is no PettingZoo env with possible_agents. For one agent, use env=gym.",
                "env",
            )
        self._env, self._names = env, list(env.possible_agents)
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        actions = [env.action_space(name) for name in self._names]
        self.action_space = Dict(list(zip(map(str, self._names), actions, strict=True)))
        self._spaces = {name: env.observation_space(name) for name in self._names}
        self._checks = {
            name: observation_check(space, f"observation[{name!r}]")
            for name, space in self._spaces.items()
        }
        seen = [_parts(each) for each in self._spaces.values()]
        keys = dict.fromkeys(key for parts in seen for key in parts)
        parts = {k: _stacked([each[k] for each in seen if k in each], len(seen)) for k in keys}
        if all(isinstance(each, Discrete) for each in actions):
            counts = np.array([each.n for each in actions])
            exists = (np.arange(counts.max()) < counts[:, None]).astype(np.int8)
            parts[MASK] = Box(0, exists, dtype=exists.dtype)
        self._mask_checks = {
            name: observation_check(MultiBinary(int(space.n)), f"info[{name!r}][{MASK!r}]")
            for name, space in zip(self._names, actions, strict=True)
            if isinstance(space, Discrete) and MASK in parts
        }
        if isinstance(state := getattr(env, "state_space", None), Box):
            parts[STATE] = state
            self._check_state = observation_check(state, "state()")
        self.observation_space: Dict = team_space(parts, len(seen))
        self._blank = blank_team(self.observation_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        return self._observe(*reset_result(self._env.reset(seed=seed, options=options))), {}

    def step(self, action: Mapping[str, Array]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        acting = list(self._env.agents)
        result = self._env.step({name: action[str(name)] for name in acting})
        seen, rewards, terminated, _, infos = step_result(result)
        joint = self._observe(seen, infos)
        reward, rewards = team_reward(rewards, acting)
        terminated = {
            name: flag if type(flag) in FLAG_TYPES else as_flag(flag, f"terminated[{name!r}]")
            for name, flag in _by_agent(terminated, "terminated").items()
        }
        joint[REWARD][:] = [rewards.get(name, 0) for name in self._names]
        joint[TERMINATED][:] = [terminated.get(name, False) for name in self._names]
        info = _means([own for name in acting if (own := infos.get(name))])
        if self._env.agents:
            return joint, reward, False, False, info
        has_ended = all(terminated.get(name, False) for name in acting)
        return joint, reward, has_ended, not has_ended, info

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()

    def _observe(self, seen: Mapping[Any, Any], infos: Mapping[Any, Any]) -> Any:
        joint, seen, present = self._blank.copy(), _by_agent(seen, "observation"), self._env.agents
        for place, name in enumerate(self._names):
            if name in seen:
                put_agent(joint, place, self._checks[name](seen[name]))
            elif name in present:
                raise MismatchError(f"no observation[{name!r}], but that agent is in `agents`.")
            if MASK in (infos.get(name) or ()) and name in self._mask_checks:
                put_agent(joint, place, {MASK: self._mask_checks[name](infos[name][MASK])})
        joint[PRESENT][:] = [name in present for name in self._names]
        if STATE in self.observation_space.spaces:
            joint[STATE][...] = self._check_state(self._env.state())
        return joint


def team_reward(rewards: Any, acting: Sequence[Any]) -> tuple[float, dict[Any, Any]]:
    """The mean over those that acted, and each agent's as a number."""
    numbers = {
        name: paid if type(paid) in REWARD_TYPES else as_reward(paid, name=f"reward[{name!r}]")
        for name, paid in _by_agent(rewards, "reward").items()
    }
    return float(sum(numbers.get(name, 0) for name in acting) / len(acting)), numbers


def _by_agent(values: Any, name: str) -> Mapping[Any, Any]:
    if not isinstance(values, Mapping):
        given = type(values).__name__
        raise MismatchError(f"a {given} as {name}, where a dictionary by agent is due.")
    return values


def _parts(space: Space) -> Mapping[str, Space]:
    return space.spaces if isinstance(space, Dict) else {"observation": space}


def _stacked(spaces: Sequence[Any], agents: int) -> Space:
    """Room for the largest, for each agent."""
    if all(isinstance(each, Discrete) for each in spaces):
        least, beyond = min(e.start for e in spaces), max(e.start + e.n for e in spaces)
        return MultiDiscrete([beyond - least] * agents, start=[least] * agents)
    are_arrays = all(isinstance(each, Box | MultiBinary | MultiDiscrete) for each in spaces)
    if not are_arrays or len({len(each.shape) for each in spaces}) > 1:
        raise ConfigError(
            f"the agents observe {', '.join(dict.fromkeys(map(str, spaces)))}, which make no one "
            "array. Flatten them in one of env.wrappers.",
            "env",
        )
    shape = (agents, *np.max([each.shape for each in spaces], 0).astype(int).tolist())
    if all(each.dtype == np.uint8 for each in spaces):
        return Box(0, 255, shape, np.uint8)
    return Box(-np.inf, np.inf, shape)


def _means(infos: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Over the agents, of each number in their infos."""
    numbers: dict[str, list[Any]] = {}
    for key, value in (item for info in infos for item in info.items()):
        if isinstance(value, int | float | np.number | np.bool_):
            numbers.setdefault(key, []).append(value)
    return {key: sum(map(float, values)) / len(values) for key, values in numbers.items()}
