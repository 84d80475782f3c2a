"""Runs layers in a row, of which some need more than the output of the one before."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from .sparse_maps import joined_for


@dataclass
class ForwardContext:
    # Raw, as the policy was given them.
    observations: Any
    # For each sample: 0 if it starts an episode or else 1, and then the hidden state before it.
    hidden_states: Tensor | None = None
    # The samples are sequences of this many steps, each from its first step's hidden state.
    sequence_length: int = 1
    # The recurrent layers append their states after the last step.
    next_hidden_states: list[Tensor] = field(default_factory=list)


class Contextual(nn.Module):
    """A layer that is called with the `ForwardContext` as well."""


def run(layers: Iterable[nn.Module], value: Any, context: ForwardContext) -> Tensor:
    waiting = list(layers)
    while waiting:
        layer, *waiting = joined_for(value, waiting)
        value = layer(value, context) if isinstance(layer, Contextual) else layer(value)
    result: Tensor = value
    return result
