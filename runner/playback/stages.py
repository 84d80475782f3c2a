"""Wrappers as torch functions of a batch, so that an exported model can hold them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete, flatten_space
from torch import Tensor

from ...algos.spaces import part_at, parts_of, storage_dtype
from ...contracts import MASK, Space, dtype_of, from_records

Path = tuple[str, ...]
# A batch of observations or of actions, by the paths of `parts_of`.
Parts = dict[Path, Tensor]
# Where the mask comes from that `ActionMask` lifts into the observation.
MASK_IN_INFO = ("<info>", MASK)


class Stage:
    """One wrapper, or its work on one part of the observation. This one changes nothing."""

    def needs(self, read: set[Path]) -> set[Path] | None:
        """The parts that go into those that are read after it, or None if it can be left out."""
        return read

    def observation(self, parts: Parts) -> Parts:
        return parts

    def action(self, parts: Parts) -> Parts:
        return parts

    def original(self) -> "Stage":
        """The same by the wrapper's own code, where that is not drillbook's."""
        return self


class OnPart(Stage):
    """`function` takes a batch, and the wrapper's `own` function one value."""

    def __init__(
        self,
        path: Path,
        function: Callable[[Tensor], Tensor],
        own: Callable[[Any], Any] | None = None,
    ) -> None:
        self._path, self._function, self._own = path, function, own

    def needs(self, read: set[Path]) -> set[Path] | None:
        return read if self._path in read else None

    def observation(self, parts: Parts) -> Parts:
        return parts | {self._path: self._function(parts[self._path])}

    def original(self) -> Stage:
        own = self._own
        return OnPart(self._path, lambda batch: _each(own, batch.numpy())) if own else self


class OnAction(Stage):
    def __init__(self, function: Callable[[Tensor], Tensor], own: Callable[[Any], Any]) -> None:
        self._function, self._own = function, own

    def action(self, parts: Parts) -> Parts:
        return {(): self._function(parts[()])}

    def original(self) -> Stage:
        return OnAction(lambda batch: _each(self._own, batch.numpy(force=True)), self._own)


class Flatten(Stage):
    def __init__(self, space: Space, own: Callable[[Any], Any], by_own: bool = False) -> None:
        self._space, self._own, self._by_own = space, own, by_own
        self._dtype = torch.from_numpy(np.zeros(0, storage_dtype(flatten_space(space)))).dtype

    def needs(self, read: set[Path]) -> set[Path]:
        return read - {()} | parts_of(self._space).keys()

    def observation(self, parts: Parts) -> Parts:
        whole = self._by_wrapper(parts) if self._by_own else flattened(parts, self._space)
        return parts | {(): whole.to(self._dtype)}

    def original(self) -> Stage:
        return Flatten(self._space, self._own, by_own=True)

    def _by_wrapper(self, parts: Parts) -> Tensor:
        size = len(next(iter(parts.values())))
        records = np.zeros((size, *(self._space.shape or ())), dtype_of(self._space))
        for path in parts_of(self._space):
            part_at(path, records)[...] = parts[path].numpy()
        return _each(self._own, [from_records(each, self._space) for each in records])


class LiftMask(Stage):
    """`ActionMask`, which also puts what is no dictionary under "observation"."""

    def __init__(self, is_dict: bool) -> None:
        self._is_dict = is_dict

    def needs(self, read: set[Path]) -> set[Path]:
        return {self._source_of(path) for path in read}

    def observation(self, parts: Parts) -> Parts:
        prefix = () if self._is_dict else ("observation",)
        return {(MASK,) if at == MASK_IN_INFO else (*prefix, *at): parts[at] for at in parts}

    def _source_of(self, path: Path) -> Path:
        return MASK_IN_INFO if path == (MASK,) else path if self._is_dict else path[1:]


def affine(function: Callable[[Any], Any], space: Box) -> Callable[[Tensor], Tensor]:
    """Through the function's values at the bounds."""
    is_bounded = np.isfinite(space.low) & np.isfinite(space.high) & (space.low < space.high)
    low, high = np.where(is_bounded, space.low, 0.0), np.where(is_bounded, space.high, 1.0)
    slope = floats((function(high) - function(low)) / (high - low))
    start, offset = floats(low), floats(function(low))
    return lambda values: (values.float() - start) * slope + offset


def flattened(parts: Parts, space: Space) -> Tensor:
    """As Gymnasium's `flatten` does it, with choices one-hot."""
    return torch.cat([_flat(parts[path], part) for path, part in parts_of(space).items()], 1)


def columns(values: Tensor) -> Tensor:
    return values.unsqueeze(-1).flatten(1)


def floats(values: Any) -> Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def _flat(values: Tensor, space: Space) -> Tensor:
    values = columns(values)
    if not isinstance(space, Discrete | MultiDiscrete):
        return values.float()
    sizes = np.ravel(space.n if isinstance(space, Discrete) else space.nvec).tolist()
    choices = zip(np.ravel(space.start).tolist(), sizes, strict=True)
    hot = [values[:, i : i + 1] == start + torch.arange(n) for i, (start, n) in enumerate(choices)]
    return torch.cat(hot, 1).float()


def _each(function: Callable[[Any], Any], values: Any) -> Tensor:
    return floats([function(each) for each in values])
