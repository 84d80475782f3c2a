"""Penalties on an off-policy actor's actions and on its critics' weights."""

from typing import Any

import torch

from ...contracts import Envs
from ..backend.updater import Batch
from ..component import Component


class ActionPenalty(Component):
    def __init__(self, weight: float) -> None:
        self.weight = weight

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        return {"loss": self.weight * outputs["actions"].square().mean()}


class WeightDecay(Component):
    """Half the squares of the weight matrices. Biases and layer norms are spared."""

    joins = "critic"

    def __init__(self, weight: float) -> None:
        self.weight = weight

    def setup(self, learner: Any, envs: Envs) -> None:
        self.matrices = [each for each in learner.policy.critics.parameters() if each.ndim > 1]

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        squares = torch.stack([each.square().sum() for each in self.matrices])
        return {"loss": self.weight * squares.sum() / 2}
