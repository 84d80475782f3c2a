"""A representation loss: from the shared features of a state, predict those of the next."""

from typing import Any

from torch import nn

from ...contracts import Envs
from ..backend.updater import Batch
from ..component import Component
from ..networks.torsos import make_torso

_WIDTH = 64


class Prediction(Component):
    def __init__(self, coef: float, stops_gradient: bool) -> None:
        self._coef, self._stops_gradient = coef, stops_gradient

    def setup(self, learner: Any, envs: Envs) -> None:
        self._encode = learner.policy.shared_features
        _, size = make_torso(envs.spaces.observation, learner.config.network)
        self.predictor = nn.Sequential(nn.Linear(size, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, size))

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        target = self._encode(batch["next_observations"])
        if self._stops_gradient:
            target = target.detach()
        errors = (self.predictor(self._encode(batch["observations"])) - target).square().mean(1)
        errors = errors * ~(batch["terminated"] | batch["truncated"])
        return {"loss": self._coef * errors, "prediction_loss": errors}
