"""Pendulum-v1 with a gravity, mass, length and target angle that each episode may choose."""

from numbers import Real
from typing import Any

from gymnasium.envs.classic_control.pendulum import PendulumEnv, angle_normalize

from ...common.imports import suggest
from ...contracts import Array, ConfigError


class PendulumFamily(PendulumEnv):
    """`reset(options={"task": {…}})` overrides some of the arguments, for that episode only."""

    def __init__(
        self,
        gravity: float = 10.0,
        mass: float = 1.0,
        length: float = 1.0,
        target: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self._usual = {"gravity": gravity, "mass": mass, "length": length, "target": target}
        self._set_task(None)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._set_task(options)
        return super().reset(seed=seed, options=options)  # type: ignore[no-any-return]

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """The angle costs as much from the target as it does from upright in the original."""
        angle = self.state[0]
        observation, reward, *flags, info = super().step(action)  # type: ignore[no-untyped-call]
        reward -= angle_normalize(angle - self._target) ** 2 - angle_normalize(angle) ** 2
        return observation, reward, flags[0], flags[1], info

    def check_options(self, options: dict[str, Any] | None) -> dict[str, float]:
        changes = (options or {}).get("task") or {}
        task = {**self._usual, **changes}
        for name, value in task.items():
            key = "algo.tasks" if name in changes else "env.kwargs"
            if name not in self._usual:
                raise ConfigError(f"a pendulum has no {name}. {suggest(name, self._usual)}", key)
            has_sign = name in ("gravity", "target")
            if not isinstance(value, Real) or (not has_sign and value <= 0):
                wanted = "a number" if has_sign else "a positive number"
                raise ConfigError(f"the pendulum's {name} is {value!r}. Give {wanted}.", key)
        return task

    def _set_task(self, options: dict[str, Any] | None) -> None:
        self.task = self.check_options(options)
        self.g, self.m, self.l, self._target = (float(self.task[name]) for name in self._usual)
