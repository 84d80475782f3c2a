"""Pendulum-v1 with a gravity, mass and length that each episode may choose."""

from numbers import Real
from typing import Any

from gymnasium.envs.classic_control import PendulumEnv

from ...contracts import Array, ConfigError
from ..imports import suggest


class PendulumFamily(PendulumEnv):
    """`reset(options={"task": {…}})` overrides some of the arguments, for that episode only."""

    def __init__(
        self,
        gravity: float = 10.0,
        mass: float = 1.0,
        length: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self._usual = {"gravity": gravity, "mass": mass, "length": length}
        self._set_task({})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._set_task((options or {}).get("task") or {})
        return super().reset(seed=seed, options=options)  # type: ignore[no-any-return]

    def _set_task(self, changes: dict[str, float]) -> None:
        self.task = {**self._usual, **changes}
        for name, value in self.task.items():
            if name not in self._usual:
                raise ConfigError(f"a pendulum has no {name}. {suggest(name, self._usual)}", "env")
            if not isinstance(value, Real) or (name != "gravity" and value <= 0):
                wanted = "a number" if name == "gravity" else "a positive number"
                raise ConfigError(f"the pendulum's {name} is {value!r}. Give {wanted}.", "env")
        self.g, self.m, self.l = (float(self.task[name]) for name in self._usual)
