"""Standardisation that goes by the kind of a feature."""

from typing import Any

import torch
from torch import Tensor

from .normalizers import Standardize


class StandardizeAmounts(Standardize):
    """Leaves flags and one-hots as they are, since a rare 1 would stand far out from the rest."""

    flags: Tensor

    def __init__(self, flags: list[bool]) -> None:
        super().__init__((len(flags),))
        self.register_buffer("flags", torch.tensor(flags), persistent=False)

    def update(self, *arguments: Any, **named: Any) -> None:
        super().update(*arguments, **named)
        self.mean.masked_fill_(self.flags, 0)
        self.scale.masked_fill_(self.flags, 1)
