"""The stages that remember earlier steps. What they keep passes through the model's `history`."""

import math
from collections.abc import Callable

import torch
from gymnasium.spaces import flatdim
from torch import Tensor

from ...contracts import Space
from .stages import Parts, Path, Stage, columns, flattened


class Remembering(Stage):
    """`past` is [batch, size], and means nothing in a row where the episode has not `begun`."""

    def __init__(self, path: Path, size: int) -> None:
        self.path, self.size = path, size

    def needs(self, read: set[Path]) -> set[Path] | None:
        return read if self.path in read else None

    def show(self, part: Tensor, past: Tensor, begun: Tensor) -> tuple[Tensor, Tensor]:
        """The wrapper's observation, and what it keeps of it."""
        raise NotImplementedError

    def next_past(self, kept: Tensor, past: Tensor, actions: Parts) -> Tensor:
        return kept


class Stack(Remembering):
    """The last `count` observations, oldest first."""

    def __init__(
        self,
        path: Path,
        space: Space,
        count: int,
        join: Callable[[tuple[Tensor, ...]], Tensor],
        padding: Tensor | None = None,
    ) -> None:
        """Before the episode there is `padding`, or else its first observation."""
        self._shape, self._count = space.shape or (), count
        self._width, self._join, self._padding = math.prod(self._shape), join, padding
        super().__init__(path, (count - 1) * self._width)

    def show(self, part: Tensor, past: Tensor, begun: Tensor) -> tuple[Tensor, Tensor]:
        newest = columns(part).float()
        padding = newest if self._padding is None else self._padding.reshape(1, -1)
        window = _extended(newest, past, begun, padding, self._count, at_end=True)
        frames = window.reshape(-1, self._count, *self._shape).to(part.dtype)
        return self._join(frames.unbind(1)), window[:, self._width :]


class Differences(Remembering):
    """`History`: the last observations, newest first, and then the actions between them."""

    def __init__(self, path: Path, space: Space, steps: int, actions: "Space | None") -> None:
        self._steps, self._width, self._actions = steps, flatdim(space), actions
        self._seen = (steps - 1) * self._width
        super().__init__(path, self._seen + (steps - 1) * (flatdim(actions) if actions else 0))

    def show(self, part: Tensor, past: Tensor, begun: Tensor) -> tuple[Tensor, Tensor]:
        newest, seen = columns(part).float(), self._seen
        window = _extended(newest, past[:, :seen], begun, newest, self._steps, at_end=False)
        differences = window[:, :seen] - window[:, self._width :]
        return torch.cat([newest, differences, past[:, seen:]], 1), window[:, :seen]

    def next_past(self, kept: Tensor, past: Tensor, actions: Parts) -> Tensor:
        if not self._actions:
            return kept
        taken = [flattened(actions, self._actions), past[:, self._seen :]]
        return torch.cat([kept, *taken], 1)[:, : self.size]


def _extended(
    newest: Tensor, past: Tensor, begun: Tensor, padding: Tensor, count: int, at_end: bool
) -> Tensor:
    if count == 1:
        return newest
    earlier = torch.where(begun, past, padding.repeat(1, count - 1))
    return torch.cat([earlier, newest] if at_end else [newest, earlier], 1)
