"""Separate layers for the phases of an episode."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from ...contracts import Space
from .config import PhasesConfig
from .context import Contextual, ForwardContext, run
from .fields import Field


class Phased(Contextual):
    """Every network sees every sample, which keeps the shapes fixed, and one of them counts."""

    def __init__(self, space: Space, config: PhasesConfig, networks: list[nn.Sequential]) -> None:
        super().__init__()
        self.part = Field(space, (config.key,) if config.key else ())
        self.networks = nn.ModuleList(networks)
        self._feature, self._starts = config.feature, config.starts

    def forward(self, value: Any, context: ForwardContext) -> Tensor:
        part = self.part(context.observations)
        feature = part.reshape(part.shape[0], -1)[:, self._feature, None]
        result, *later = (
            run(cast(nn.Sequential, network), value, context) for network in self.networks
        )
        for start, outputs in zip(self._starts, later, strict=True):
            result = torch.where(feature >= start, outputs, result)
        return result
