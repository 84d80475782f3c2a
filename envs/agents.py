"""A parallel PettingZoo env as one Gymnasium env, whose arrays have an axis for the agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from ..contracts import (
    MASK,
    PRESENT,
    REWARD,
    STATE,
    TERMINATED,
    Array,
    ConfigError,
    Space,
    blank_team,
    put_agent,
)


def team_space(parts: Mapping[str, Space], agents: int) -> Dict:
    """`parts`, with what every team's observation has beside them."""
    shape = (agents,)
    flags = {key: MultiBinary(agents) for key in (PRESENT, TERMINATED)}
    return Dict([*parts.items(), *flags.items(), (REWARD, Box(-np.inf, np.inf, shape))])


class JointEnv(gymnasium.Env[Any, Any]):
    """Its reward is the mean of the agents', and its episode ends when no agent is left."""

    def __init__(self, env: Any) -> None:
        if not hasattr(env, "possible_agents") or hasattr(env, "agent_iter"):
            raise ConfigError(
                "this is no parallel PettingZoo env with possible_agents. Name its parallel_env.",
                "env",
            )
        self._env, self._names = env, list(env.possible_agents)
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        actions = [env.action_space(name) for name in self._names]
        self.action_space = Dict(list(zip(map(str, self._names), actions, strict=True)))
        seen = [_parts(env.observation_space(name)) for name in self._names]
        keys = dict.fromkeys(key for parts in seen for key in parts)
        parts = {k: _stacked([each[k] for each in seen if k in each], len(seen)) for k in keys}
        if all(isinstance(each, Discrete) for each in actions):
            counts = np.array([each.n for each in actions])
            exists = (np.arange(counts.max()) < counts[:, None]).astype(np.int8)
            parts[MASK] = Box(0, exists, dtype=exists.dtype)
        if isinstance(state := getattr(env, "state_space", None), Box):
            parts[STATE] = state
        self.observation_space: Dict = team_space(parts, len(seen))
        self._blank = blank_team(self.observation_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        return self._observe(*self._env.reset(seed=seed, options=options)), {}

    def step(self, action: Mapping[str, Array]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        acting = list(self._env.agents)
        seen, rewards, terminated, _, infos = self._env.step({a: action[str(a)] for a in acting})
        joint = self._observe(seen, infos)
        joint[REWARD][:] = [rewards.get(name, 0) for name in self._names]
        joint[TERMINATED][:] = [terminated.get(name, False) for name in self._names]
        reward = sum(rewards.get(name, 0) for name in acting) / len(acting)
        if self._env.agents:
            return joint, reward, False, False, {}
        has_ended = all(terminated.get(name, False) for name in acting)
        return joint, reward, has_ended, not has_ended, _means([infos.get(a, {}) for a in acting])

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()

    def _observe(self, seen: Mapping[Any, Any], infos: Mapping[Any, Any]) -> Any:
        joint = self._blank.copy()
        for place, name in enumerate(self._names):
            if name in seen:
                put_agent(joint, place, seen[name])
            if MASK in infos.get(name, ()) and MASK in self.observation_space.spaces:
                put_agent(joint, place, {MASK: infos[name][MASK]})
        joint[PRESENT][:] = [name in self._env.agents for name in self._names]
        if STATE in self.observation_space.spaces:
            joint[STATE][...] = self._env.state()
        return joint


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
    return {key: float(np.mean(values)) for key, values in numbers.items()}
