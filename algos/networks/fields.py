"""Layers that read the parts of a `Dict` or `Tuple` observation."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiDiscrete
from torch import Tensor, nn

from ...contracts import Space
from ..spaces import mask_parts, part_at, parts_of, storage_dtype
from .context import Contextual, ForwardContext
from .heads.discrete import IMPOSSIBLE


class Field(nn.Module):
    """One part, from the bytes of records or from a dictionary of tensors."""

    def __init__(self, space: Space, path: tuple[str, ...]) -> None:
        super().__init__()
        self.path, self.space = path, parts_of(space)[path]
        part: Any = storage_dtype(space)
        start = 0
        for key in path:
            part, offset = part.fields[key][:2]
            start += offset
        self.bytes = slice(start, start + part.itemsize)
        self.dtype = torch.from_numpy(np.zeros(0, part.base)).dtype

    def forward(self, observations: Tensor | Mapping[str, Any]) -> Tensor:
        if isinstance(observations, Tensor) and self.path:
            part = observations[:, self.bytes].view(self.dtype)
            return part.reshape(-1, *(self.space.shape or ()))
        given: Tensor = part_at(self.path, observations)
        return given


class OneHot(nn.Module):
    def __init__(self, start: int, size: int) -> None:
        super().__init__()
        self.start, self.size = start, size

    def forward(self, values: Tensor) -> Tensor:
        return _one_hot(values, self.start, self.size)


def _one_hot(values: Tensor, start: int, size: int) -> Tensor:
    return (values[:, None] == torch.arange(start, start + size, device=values.device)).float()


class OneHots(nn.Module):
    """Those of the choices of a `MultiDiscrete`, side by side."""

    places: Tensor
    values: Tensor

    def __init__(self, space: MultiDiscrete) -> None:
        super().__init__()
        counts, starts = space.nvec.ravel().astype(int), space.start.ravel().astype(int)
        places = np.arange(len(counts)).repeat(counts)
        values = np.arange(len(places)) - (counts.cumsum() - counts - starts)[places]
        self.register_buffer("places", torch.from_numpy(places), persistent=False)
        self.register_buffer("values", torch.from_numpy(values), persistent=False)

    def forward(self, choices: Tensor) -> Tensor:
        return (choices.reshape(choices.shape[0], -1)[:, self.places] == self.values).float()


def vector_size(space: Space) -> int:
    if isinstance(space, MultiDiscrete):
        return int(space.nvec.sum())
    return int(space.n) if isinstance(space, Discrete) else math.prod(space.shape or ())


class Concatenate(nn.Module):
    """Some parts side by side as floats. Choices are one-hot."""

    def __init__(self, fields: list[Field]) -> None:
        super().__init__()
        self.fields = nn.ModuleList(fields)
        self._sizes = [vector_size(each.space) for each in fields]
        self.size = sum(self._sizes)
        self.one_hots = nn.ModuleDict(
            {
                str(at): OneHots(each.space)
                for at, each in enumerate(fields)
                if isinstance(each.space, MultiDiscrete)
            }
        )
        # Floats that lie in a row, as a goal env's do, are already the vector.
        in_a_row = all(a.bytes.stop == b.bytes.start for a, b in pairwise(fields))
        is_vector = in_a_row and all(each.dtype == torch.float32 for each in fields)
        self._bytes = slice(fields[0].bytes.start, fields[-1].bytes.stop) if is_vector else None

    def forward(self, observations: Any) -> Tensor:
        if self._bytes and isinstance(observations, Tensor):
            return observations[:, self._bytes].view(torch.float32)
        vectors = []
        for at, (field, size) in enumerate(zip(self.fields, self._sizes, strict=True)):
            part, space = field(observations), field.space
            if isinstance(space, Discrete):
                part = _one_hot(part, int(space.start), size)
            elif isinstance(space, MultiDiscrete):
                part = self.one_hots[str(at)](part)
            vectors.append(part.reshape(-1, size).float())
        return torch.cat(vectors, 1)


class Branches(nn.ModuleList):
    """Gives its input to each of its layers, and returns all their outputs."""

    def forward(self, observations: Any) -> list[Any]:
        return [branch(observations) for branch in self]


class Merge(nn.ModuleList):
    """Gives each of its layers one input, and joins their outputs."""

    def forward(self, inputs: list[Any]) -> Tensor:
        return torch.cat([branch(each) for branch, each in zip(self, inputs, strict=True)], 1)


class Allowed(nn.ModuleList):
    """The action mask of some observations, as booleans [n, choices]."""

    def __init__(self, space: Space) -> None:
        super().__init__(Field(space, path) for path in mask_parts(space))

    def forward(self, observations: Any) -> Tensor:
        parts = [field(observations) for field in self]
        rows = [each.reshape(each.shape[0], -1) != 0 for each in parts]
        return torch.cat(rows, 1) if len(rows) > 1 else rows[0]


class Mask(Contextual):
    """Takes the logits of the actions that are not allowed out of the choice."""

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.allowed = Allowed(space)

    def forward(self, logits: Tensor, context: ForwardContext) -> Tensor:
        return logits.masked_fill(~self.allowed(context.observations), IMPOSSIBLE)
