"""A deterministic actor with its critics."""

from collections.abc import Callable

import numpy as np
from torch import Tensor, nn

from ...contracts import Array, Spaces
from ..actor_critic.policy import ContinuousPolicy
from ..networks.q_functions import make_actor
from ..policy import Actor
from .config import DDPGConfig


class DeterministicPolicy(ContinuousPolicy):
    def __init__(
        self, config: DDPGConfig, spaces: Spaces, critic_outputs: int | None = None
    ) -> None:
        super().__init__(config, spaces, critic_outputs)
        self.pi = make_actor(spaces, config.network, self.action_size, config.critic_only)
        self.pi.append(nn.Tanh())
        self._normal = config.noise.normal

    def mode(self, features: Tensor) -> Tensor:
        actions: Tensor = self.pi(features)
        return actions

    def own_actor(self, batch_size: int) -> Actor:
        return self.with_normal_noise(self.array_function(self.pi, batch_size))

    def with_normal_noise(self, choose: Callable[[Array], Array]) -> Actor:
        std, one = np.float32(self._normal), np.float32(1)
        return lambda observations, normals: np.minimum(
            np.maximum(choose(observations) + std * normals, -one), one
        )
