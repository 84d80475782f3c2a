"""An auxiliary loss: from the features of a state, predict those of the next."""

from torch import Tensor, nn

from ...contracts import Spaces
from ..a2c.config import A2CConfig
from ..networks.actor_critic import ActorCritic
from ..networks.recurrence import Recurrent
from ..networks.torsos import make_torso

_WIDTH = 64


class PredictingActorCritic(ActorCritic):
    def __init__(self, config: A2CConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self._stops_gradient = config.prediction_stop_gradient
        self._depth = sum(not isinstance(layer, Recurrent) for layer in self.shared)
        _, size = make_torso(spaces.observation, config.network)
        self.predictor = nn.Sequential(nn.Linear(size, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, size))

    def prediction_errors(self, observations: Tensor, next_observations: Tensor) -> Tensor:
        encode = self.shared[: self._depth]
        features, target = encode(self.input(observations)), encode(self.input(next_observations))
        if self._stops_gradient:
            target = target.detach()
        errors: Tensor = self.predictor(features) - target
        return errors.square().mean(1)
