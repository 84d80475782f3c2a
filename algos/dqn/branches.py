"""The outputs of a Q-function whose action may be several choices.

Few choices make one branch, with an output for every combination: that is plain Q-learning.
Otherwise each choice is a branch, and an action's value is the mean of the branches' values.
"""

import math
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Array, Space
from ..spaces import MOST_JOINT, Assembler, as_choices, part_at, parts_of


class Branches(nn.Module):
    """Actions are indices into the branches: [n] for one branch, and [n, branches] for more."""

    # For each output, the places in an action mask of the choices that it combines.
    places: Tensor

    def __init__(self, space: Space) -> None:
        super().__init__()
        parts: list[Any] = [as_choices(each, MOST_JOINT) for each in parts_of(space).values()]
        self._shapes, self._assemble = [each.shape for each in parts], Assembler(space)
        self._paths = [*parts_of(space)]
        counts = np.concatenate([each.nvec.ravel() for each in parts]).astype(int).tolist()
        starts = np.concatenate([each.start.ravel() for each in parts]).astype(int).tolist()
        groups = [counts] if math.prod(counts) <= MOST_JOINT else [[each] for each in counts]
        self.sizes = [math.prod(each) for each in groups]
        self.spans = [slice(*ends) for ends in pairwise([0, *accumulate(self.sizes)])]
        self.layout = np.dtype((np.int64, (len(groups),) if len(groups) > 1 else ()))
        # A choice is a digit of its branch's index: that branch, its worth, its base and its start.
        worths = [(b, math.prod(g[at + 1 :])) for b, g in enumerate(groups) for at in range(len(g))]
        self._digits = [(*w, *rest) for w, *rest in zip(worths, counts, starts, strict=True)]
        self.register_buffer("places", _mask_places(groups), persistent=False)

    def allowed(self, mask: Tensor) -> Tensor:
        """For each output, whether the mask allows all of its choices."""
        return mask if self.places.shape[1] == 1 else mask[:, self.places.to(mask.device)].all(2)

    def best(self, values: Any) -> Any:
        """The actions that are greedy in an array or a tensor of [n, outputs]."""
        if len(self.spans) == 1:
            return values.argmax(1)
        library: Any = torch if isinstance(values, Tensor) else np
        return library.stack([values[:, span].argmax(1) for span in self.spans], 1)

    def values_of(self, values: Tensor, actions: Tensor) -> Tensor:
        """From [n, outputs] to [n], or from [n, outputs, quantiles] to [n, quantiles]."""
        if len(self.spans) == 1:
            return _picked(values, actions)
        own = [_picked(values[:, span], actions[:, at]) for at, span in enumerate(self.spans)]
        return torch.stack(own).mean(0)

    def pick(self, allowed: Array, fractions: Array) -> Array:
        """In each branch, the allowed action that lies a fraction of the way through them."""
        ranks = np.hstack([allowed[:, span].cumsum(1) for span in self.spans])
        counts = ranks[:, [span.stop - 1 for span in self.spans]]
        wanted = np.minimum((fractions * counts).astype(int) + 1, counts)
        picked: Array = self.best(ranks == wanted.repeat(self.sizes, 1))
        return picked

    def to_env(self, actions: Any) -> Any:
        """An array or a tensor of actions in the env's own terms."""
        library: Any = torch if isinstance(actions, Tensor) else np
        if len(self._digits) == 1:
            start = self._digits[0][-1]
            choices = actions + start if start else actions
            return self._assemble([choices.reshape(-1, *self._shapes[0])])
        indices = actions.reshape(-1, len(self.spans))
        digits = [indices[:, at] // worth % base + start for at, worth, base, start in self._digits]
        ends = pairwise([0, *accumulate(map(math.prod, self._shapes))])
        return self._assemble(
            [
                library.stack(digits[start:end], 1).reshape(-1, *shape)
                for (start, end), shape in zip(ends, self._shapes, strict=True)
            ]
        )

    def from_env(self, actions: Array) -> Array:
        """The reverse of `to_env`."""
        parts = [part_at(path, actions).reshape(len(actions), -1) for path in self._paths]
        choices = np.hstack(parts).astype(np.int64)
        indices = np.zeros((len(actions), len(self.spans)), np.int64)
        for choice, (at, worth, _, start) in zip(choices.T, self._digits, strict=True):
            indices[:, at] += (choice - start) * worth
        return indices.reshape(-1, *self.layout.shape)


def _mask_places(groups: list[list[int]]) -> Tensor:
    if len(groups) > 1:
        return torch.arange(sum(map(sum, groups)))[:, None]
    counts = np.array(groups[0])
    return torch.from_numpy(
        np.indices(groups[0]).reshape(len(counts), -1).T + counts.cumsum() - counts
    )


def _picked(values: Tensor, actions: Tensor) -> Tensor:
    # A mask rather than `gather`, whose gradient is a scatter that does not fuse.
    mask = actions[:, None] == torch.arange(values.shape[1], device=values.device)
    return (values * (mask if values.ndim == 2 else mask[..., None])).sum(1)
