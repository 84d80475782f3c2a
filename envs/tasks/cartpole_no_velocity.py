"""CartPole-v1 for policies with memory."""

from typing import Any

from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.spaces import Box

from ...contracts import Array


class CartPoleNoVelocity(CartPoleEnv):
    """Shows only the cart's position and the pole's angle."""

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode=render_mode)
        whole: Any = self.observation_space
        self.observation_space = Box(whole.low[::2], whole.high[::2])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        return observation[::2], info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = CartPoleEnv.step(self, action)
        return observation[::2], reward, terminated, truncated, info
