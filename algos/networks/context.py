"""Runs layers in a row, of which some need more than the output of the one before."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn


@dataclass
class ForwardContext:
    # Raw, as the policy was given them.
    observations: Any
    # For each sample: 0 if it starts an episode or else 1, and then the memory from before it.
    memory: Tensor | None = None
    # The samples are runs of this many steps, and only the first of each takes its `memory`.
    sequence_length: int = 1
    # What each recurrent layer was left with.
    remembered: list[Tensor] = field(default_factory=list)
    # All that the policy's last layer gave, where the head takes only some or they are masked.
    outputs: Tensor | None = None


class Contextual(nn.Module):
    """A layer that is called with the `ForwardContext` as well."""


class ForHead(Contextual):
    """Passes on the outputs that a head takes, and keeps all of them for other losses."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, outputs: Tensor, context: ForwardContext) -> Tensor:
        context.outputs = outputs
        return outputs[:, : self.size]


def run(layers: Iterable[nn.Module], value: Any, context: ForwardContext) -> Tensor:
    for layer in layers:
        value = layer(value, context) if isinstance(layer, Contextual) else layer(value)
    result: Tensor = value
    return result
