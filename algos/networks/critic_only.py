"""Keeps some parts of the observation from the actor (Pinto et al., 2018).

The input layers prepare all that the critics see, and the actor's first layer drops the rest.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts import Space
from ..spaces import is_under, part_at, parts_of, storage_dtype, without
from .config import NetworkConfig
from .fields import vector_size
from .inputs import split_fields


def actors_view(
    space: Space, config: NetworkConfig, keys: Collection[str]
) -> tuple[Space, NetworkConfig, list[nn.Module]]:
    """The space and the config to build an actor from, and the layers to put before it."""
    if not keys:
        return space, config, []
    left = without(space, keys)
    unhidden = [n for n in config.unhidden if any(is_under(at, [n]) for at in parts_of(left))]
    return left, replace(config, unhidden=unhidden), [Withhold(space, config, keys)]


class Withhold(nn.Module):
    """From what `make_input` gives to what it would give if the space lacked the keys."""

    def __init__(self, space: Space, config: NetworkConfig, keys: Collection[str]) -> None:
        super().__init__()
        apart, joined = split_fields(space, config)
        self._keys = sorted(keys)
        self._apart = [at for at, each in enumerate(apart) if not is_under(each.path, keys)]
        self._columns: list[slice] = []
        end = 0
        for field in joined:
            start, end = end, end + vector_size(field.space)
            if not is_under(field.path, keys):
                self._columns.append(slice(start, end))

    def forward(self, features: Tensor | list[Any]) -> Any:
        kept = [features[at] for at in self._apart]
        if self._columns:
            vector = features[-1] if isinstance(features, list) else features
            kept.append(torch.cat([vector[:, each] for each in self._columns], 1))
        return kept if self._apart else kept[0]

    def extra_repr(self) -> str:
        return ", ".join(self._keys)


def blanked(observations: Any, space: Space, keys: Collection[str]) -> Any:
    """A batch of tensors by key, with zeros for the critics' own, which may be missing."""
    if not keys or isinstance(observations, Tensor):
        return observations
    some = observations
    while not isinstance(some, Tensor):
        some = next(iter(_by_key(some).values()))
    blank = np.zeros(1, storage_dtype(space))
    whole = _by_key(observations)
    for path in (each for each in parts_of(space) if is_under(each, keys)):
        within = whole
        for key in path[:-1]:
            within[key] = within = _by_key(within.get(key, {}))
        zeros = torch.from_numpy(part_at(path, blank).copy()).to(some.device)
        within[path[-1]] = zeros.expand(some.shape[0], *zeros.shape[1:])
    return whole


def _by_key(values: Any) -> dict[str, Any]:
    is_tuple = isinstance(values, tuple | list)
    return {str(at): each for at, each in enumerate(values)} if is_tuple else dict(values)
