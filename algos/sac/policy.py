"""A Gaussian actor whose samples are squashed by tanh, with its critics and temperature."""

import math

import torch
from torch import Tensor, nn

from ...contracts import Spaces, State
from ..actor_critic.policy import ContinuousPolicy
from ..networks.context import ForwardContext, run
from ..networks.q_functions import make_actor
from ..policy import Actor, Policy
from .config import SACConfig

_LOG_STDS = (-20.0, 2.0)


class SquashedPolicy(ContinuousPolicy):
    def __init__(
        self, config: SACConfig, spaces: Spaces, critic_outputs: int | None = None
    ) -> None:
        super().__init__(config, spaces, critic_outputs)
        self.pi = make_actor(spaces, config.network, 2 * self.action_size, config.critic_only)
        start = torch.tensor(math.log(config.temperature or 1))
        self._is_temperature_given = config.temperature is not None
        self.log_temperature = nn.Parameter(start, requires_grad=config.learn_temperature)

    def mode(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.pi(features)
        return outputs[:, : self.action_size].tanh()

    def sample(self, features: Tensor, normals: Tensor) -> tuple[Tensor, Tensor]:
        """Actions and their log densities."""
        mean, log_std = self.pi(features).chunk(2, dim=1)
        log_std = log_std.clamp(*_LOG_STDS)
        raw = mean + log_std.exp() * normals
        # log(1 − tanh²), in a form that stays finite where tanh rounds to 1.
        squeeze = 2 * (math.log(2) - raw - nn.functional.softplus(-2 * raw))
        log_probs = -(normals.square() / 2 + log_std + math.log(2 * math.pi) / 2 + squeeze)
        return raw.tanh(), log_probs.sum(1)

    def weights_from(self, other: Policy) -> State | None:
        weights = super().weights_from(other)
        if weights and self._is_temperature_given:
            weights["log_temperature"] = self.log_temperature.detach()
        return weights

    def own_actor(self, batch_size: int) -> Actor:
        def act(observations: Tensor, normals: Tensor) -> Tensor:
            features = run(self.input, observations, ForwardContext(observations))
            return self.sample(features, normals)[0]

        return self.on_arrays(act, batch_size, self)
