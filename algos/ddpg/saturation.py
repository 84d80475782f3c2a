"""Keeps a deterministic actor where its tanh still passes a gradient."""

from ..backend.updater import Batch
from ..component import Component

_FLAT_FROM = 2.5  # tanh is 0.987 here, so an action can still all but reach its bound.


class SaturationPenalty(Component):
    def __init__(self, weight: float) -> None:
        self.weight = weight

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        excess = (outputs["unsquashed_actions"].abs() - _FLAT_FROM).relu()
        return {"loss": self.weight * excess.square().mean()}
