"""The policy of the on-policy learners, with its value function."""

import numpy as np
from torch import Tensor, nn

from ...contracts import Array, Spaces
from ..config import OnPolicyConfig
from ..policy import Actor, Policy
from .heads import make_head
from .inference import array_function
from .networks import make_input, make_output, make_tower


class ActorCritic(Policy):
    def __init__(self, config: OnPolicyConfig, spaces: Spaces) -> None:
        super().__init__(spaces)
        network = config.network
        clip = config.observation_clip if config.normalize_observations else None
        self.input = make_input(spaces.observation, network, clip)
        self.head = make_head(spaces.action, network.log_std)
        tower, features = make_tower(spaces.observation, network)
        if network.shared:
            self.shared, self.pi, self.vf = tower, nn.Sequential(), nn.Sequential()
        else:
            self.shared, self.pi = nn.Sequential(), tower
            self.vf, _ = make_tower(spaces.observation, network)
        self.pi.append(make_output(features, self.head.size, network, gain=0.01))
        self.vf.append(make_output(features, 1, network, gain=1.0))

    def forward(self, observations: Tensor) -> Tensor:
        return self.head.to_env(self.head.mode(self.pi(self._features(observations))))

    def distribution(self, observations: Tensor) -> Tensor:
        return self._distribution(self._features(observations))

    def value(self, observations: Tensor) -> Tensor:
        return self._value(self._features(observations))

    def distribution_and_value(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self._features(observations)
        return self._distribution(features), self._value(features)

    def acting_layers(self) -> list[nn.Module]:
        """The layers from observations to the head's inputs."""
        return [*self.input, *self.shared, *self.pi]

    def actor(self, batch_size: int) -> Actor:
        shape = (batch_size, *(self.observation_space.shape or ()))
        outputs = array_function(self.acting_layers(), shape, next(self.parameters()).device)
        sample = self.head.sampler()
        return lambda observations, noise: sample(outputs(observations), noise)

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        return self.head.draw_noise(rng, steps)

    def to_env(self, actions: Array) -> Array:
        return self.head.to_env(actions)

    def _features(self, observations: Tensor) -> Tensor:
        features: Tensor = self.shared(self.input(observations))
        return features

    def _distribution(self, features: Tensor) -> Tensor:
        distribution: Tensor = self.head(self.pi(features))
        return distribution

    def _value(self, features: Tensor) -> Tensor:
        value: Tensor = self.vf(features)
        return value.squeeze(-1)
