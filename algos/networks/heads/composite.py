"""The distribution over a `Dict` or a `Tuple` of actions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Tuple
from torch import Tensor, nn

from ....contracts import Array, Space, dtype_of
from .base import Head


class _Columns:
    """Lays arrays of several shapes side by side, a row for each sample, and parts them again."""

    def __init__(self, examples: Sequence[Tensor | Array]) -> None:
        self._shapes = [tuple(each.shape[1:]) for each in examples]

    def split(self, rows: Any) -> list[Any]:
        sizes = [math.prod(shape) for shape in self._shapes]
        return [
            rows[:, end - size : end].reshape(-1, *shape)
            for shape, size, end in zip(self._shapes, sizes, accumulate(sizes), strict=True)
        ]

    def __repr__(self) -> str:
        return repr(self._shapes)


def _joined(parts: Sequence[Any]) -> Any:
    rows = [each.reshape(each.shape[0], -1) for each in parts]
    if isinstance(rows[0], Tensor):
        return torch.cat([each.float() for each in rows], 1)
    return np.concatenate(rows, 1, dtype=np.float32)


class Composite(Head):
    """The parts are independent. An action is all of theirs as one row of floats."""

    def __init__(self, space: Space, heads: list[Head]) -> None:
        super().__init__()
        self.parts = nn.ModuleList(heads)
        self.size = sum(head.size for head in heads)
        self._layout, self._is_tuple = dtype_of(space), isinstance(space, Tuple)
        outputs = [torch.zeros(1, head.size) for head in heads]
        modes = [head.mode(each) for head, each in zip(heads, outputs, strict=True)]
        self._outputs, self._actions = _Columns(outputs), _Columns(modes)
        self._are_whole = [not each.is_floating_point() for each in modes]
        self._distributions = _Columns([h(each) for h, each in zip(heads, outputs, strict=True)])
        self._noises = _Columns([head.draw_noise(np.random.default_rng(0), 1) for head in heads])

    def forward(self, outputs: Tensor) -> Tensor:
        distribution: Tensor = _joined(self._each("forward", self._outputs.split(outputs)))
        return distribution

    def log_prob(self, distribution: Tensor, action: Tensor) -> Tensor:
        parts = self._distributions.split(distribution), self._actions.split(action)
        return torch.stack(self._each("log_prob", *parts)).sum(0)

    def entropy(self, distribution: Tensor) -> Tensor:
        return torch.stack(self._each("entropy", self._distributions.split(distribution))).sum(0)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        return torch.stack(self._each("kl", *map(self._distributions.split, (old, new)))).sum(0)

    def mode(self, outputs: Tensor) -> Tensor:
        actions: Tensor = _joined(self._each("mode", self._outputs.split(outputs)))
        return actions

    def draw_noise(self, rng: np.random.Generator, steps: int) -> Array:
        count = len(self.parts)
        noise: Array = _joined(self._each("draw_noise", [rng] * count, [steps] * count))
        return noise

    def sample(self, distribution: Array, noise: Array) -> Array:
        parts = self._distributions.split(distribution), self._noises.split(noise)
        actions: Array = _joined(self._each("sample", *parts))
        return actions

    def to_env(self, actions: Any) -> Any:
        """Records from an array, and a dictionary or a tuple from a tensor."""
        parts = self._actions.split(actions)
        if isinstance(actions, Tensor):
            parts = [p.long() if w else p for p, w in zip(parts, self._are_whole, strict=True)]
            own = tuple(self._each("to_env", parts))
            return own if self._is_tuple else dict(zip(self._layout.names or (), own, strict=True))
        records = np.zeros(len(actions), self._layout)
        for key, part in zip(self._layout.names or (), self._each("to_env", parts), strict=True):
            records[key] = part
        return records

    def _each(self, method: str, *arguments: Sequence[Any]) -> list[Any]:
        calls = zip(self.parts, *arguments, strict=True)
        return [getattr(head, method)(*own) for head, *own in calls]
