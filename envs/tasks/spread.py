"""MPE's `simple_spread_v4` with its default arguments, stepped as arrays over envs and agents."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...contracts import MASK, PRESENT, REWARD, STATE, Array, dtype_of, from_records
from ..array_env import ArrayEnv
from ..teams import team_space

_AGENTS, _STEPS, _FEATURES = 3, 25, 18
_PUSHES = 5.0 * np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
_DT, _DAMPING, _DIAMETER, _STIFFNESS, _SOFTNESS = 0.1, 0.25, 0.3, 100.0, 1e-3
_OTHERS = np.array([(1, 2), (0, 2), (0, 1)])
_PARTS: dict[str, Any] = {
    "observation": Box(-np.inf, np.inf, (_AGENTS, _FEATURES)),
    MASK: Box(0, 1, (_AGENTS, len(_PUSHES)), np.int8),
    STATE: Box(-np.inf, np.inf, (_AGENTS * _FEATURES,)),
}


class _Worlds:
    def __init__(self, count: int) -> None:
        self.position, self.velocity, self.landmarks = np.zeros((3, count, _AGENTS, 2))
        self.steps = np.zeros(count, int)
        self._layout = dtype_of(Spread.observation_space)

    def step(self, slots: Array, actions: Array) -> tuple[Array, Array, Array, Array]:
        gaps = self._gaps(slots)
        distances = np.linalg.norm(gaps, axis=-1, keepdims=True)
        overlap = _SOFTNESS * np.logaddexp(0, (_DIAMETER - distances) / _SOFTNESS)
        force = _PUSHES[actions] - (_STIFFNESS * overlap * gaps / distances).sum(2)
        self.position[slots] += _DT * self.velocity[slots]
        self.velocity[slots] = (1 - _DAMPING) * self.velocity[slots] + _DT * force
        self.steps[slots] += 1

        collisions = (np.linalg.norm(self._gaps(slots), axis=-1) < _DIAMETER).sum(2)
        uncovered = np.linalg.norm(self._to_landmarks(slots), axis=-1).min(1).sum(1, keepdims=True)
        seen, rewards = self.observe(slots), -(collisions + uncovered) / 2
        is_over = self.steps[slots] == _STEPS
        seen[REWARD], seen[PRESENT] = rewards, ~is_over[:, None]
        return seen, rewards.mean(1), np.zeros_like(is_over), is_over

    def observe(self, slots: Array) -> Array:
        seen, shape = np.zeros(len(slots), self._layout), (len(slots), _AGENTS, -1)
        parts = (self.velocity[slots], self.position[slots], self._to_landmarks(slots))
        features = np.concatenate([each.reshape(shape) for each in (*parts, self._gaps(slots))], 2)
        seen["observation"][..., : features.shape[2]] = features  # The rest is for speech.
        seen[STATE] = seen["observation"].reshape(len(slots), -1)
        seen[MASK] = seen[PRESENT] = 1
        return seen

    def _gaps(self, slots: Array) -> Array:
        gaps: Array = self.position[slots][:, _OTHERS] - self.position[slots][:, :, None]
        return gaps

    def _to_landmarks(self, slots: Array) -> Array:
        gaps: Array = self.landmarks[slots][:, None] - self.position[slots][:, :, None]
        return gaps


class Spread(ArrayEnv[_Worlds]):
    """From the same seed and actions, its episodes are the original's within rounding."""

    observation_space = team_space(_PARTS, _AGENTS)

    def __init__(self) -> None:
        super().__init__(_AGENTS, len(_PUSHES))

    def make_worlds(self, count: int) -> _Worlds:
        return _Worlds(count)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        worlds, slots = self.worlds, self.slots
        drawn = self.np_random.uniform(-1, 1, (2, _AGENTS, 2))
        worlds.position[slots], worlds.landmarks[slots] = drawn
        worlds.velocity[slots] = worlds.steps[slots] = 0
        return from_records(worlds.observe(slots)[0]), {}
