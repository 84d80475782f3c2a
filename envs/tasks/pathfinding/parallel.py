"""The task as a parallel PettingZoo env."""

from dataclasses import fields
from typing import Any

from gymnasium.spaces import Box, Dict
from pettingzoo import ParallelEnv

from ....contracts import BLOCKING, PRESENT, REWARD, STATE, Array, Space
from .env import PathFinding
from .settings import Lesson


class ParallelPathFinding(ParallelEnv):  # type: ignore[misc]
    """It takes the arguments of `PathFinding`."""

    metadata = PathFinding.metadata | {"name": "pathfinding_v0"}

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self._env = PathFinding(render_mode, **arguments | {"global_state": True})
        self.render_mode = render_mode
        joint: Any = self._env.observation_space
        self.state_space = joint[STATE]
        self._parts = {
            key: Box(part.low[0], part.high[0], dtype=part.dtype)
            for key, part in joint.items()
            if not key.startswith("_")
        }
        self._actions: dict[str, Any] = dict(self._env.action_space)  # type: ignore[call-overload]
        self._observations = {name: Dict([*self._parts.items()]) for name in self._actions}
        self.possible_agents = list(self._actions)

    def observation_space(self, agent: str) -> Space:
        return self._observations[agent]

    def action_space(self, agent: str) -> Any:
        return self._actions[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        # PettingZoo's custom is to pass over options that an env does not know.
        known = {each.name for each in fields(Lesson)}
        lesson = {name: value for name, value in (options or {}).items() if name in known}
        self._seen, info = self._env.reset(seed=seed, options=lesson)
        self.agents = self.possible_agents[: self._seen[PRESENT].sum()]
        return self._by_agent(info)

    def step(self, actions: dict[str, int]) -> Any:
        self._seen, _, solved, is_late, info = self._env.step(actions)
        observations, infos = self._by_agent(info)
        rewards = dict(zip(self.agents, self._seen[REWARD].tolist(), strict=False))
        flags = [dict.fromkeys(self.agents, each) for each in (solved, is_late)]
        self.agents = [] if solved or is_late else self.agents
        return observations, rewards, *flags, infos

    def state(self) -> Array:
        state: Array = self._seen[STATE]
        return state

    def render(self) -> Any:
        return self._env.render()

    def _by_agent(self, info: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        seen, observations, infos = self._seen, {}, {}
        for place, name in enumerate(self.agents):
            observations[name] = {key: seen[key][place] for key in self._parts}
            blocking = {"blocking": bool(seen[BLOCKING][place])} if BLOCKING in seen else {}
            infos[name] = info | blocking
        return observations, infos
