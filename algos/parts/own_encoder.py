"""A user's own encoder, named by its import path."""

import pkgutil
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict
from torch import Tensor, nn

from ...contracts import ConfigError, Space, keys_of
from ..options import NetworkConfig
from ..spaces import storage_dtype
from ..updates.transfer import as_tensor
from .inputs import make_input, split_parts

_KEY = "algo.network.encoder"


class OwnEncoder(nn.Module):
    """It is made from the observation space, and turns standardised observations into features."""

    def __init__(self, space: Space, config: NetworkConfig) -> None:
        super().__init__()
        kwargs = keys_of(config.encoder)
        if "_target_" not in kwargs:
            raise ConfigError("it has no import path. Add `_target_: module:Class`.", _KEY)
        path = str(kwargs.pop("_target_"))
        fields = split_parts(space, config)[1] if isinstance(space, Dict) else []
        self._keys = ["/".join(each.path) for each in fields]
        examples = as_tensor(np.zeros((2, *(space.shape or ())), storage_dtype(space)))
        try:
            self.encoder = pkgutil.resolve_name(path)(space, **kwargs)
            with torch.no_grad():
                shape = self(make_input(space, config, clip=None)(examples)).shape
        except Exception as error:
            raise ConfigError(
                f"{path} failed with {error!r}. Name a torch module as module:Class. It is given "
                "the observation space, and then batches of observations.",
                _KEY,
            ) from error
        if len(shape) != 2:
            raise ConfigError(f"{path} must give [samples, features], and gave {[*shape]}.", _KEY)
        if any(isinstance(each, _NOT_REPEATABLE) for each in self.modules()):
            raise ConfigError(
                f"{path} has dropout or batch normalisation, with which a policy would not repeat "
                "in training what it did in the env. Use nn.LayerNorm.",
                _KEY,
            )
        self.size = shape[1]

    def forward(self, inputs: Any) -> Tensor:
        given = dict(zip(self._keys, inputs, strict=True)) if self._keys else inputs
        features: Tensor = self.encoder(given)
        return features


_NOT_REPEATABLE = (nn.Dropout, nn.Dropout2d, nn.BatchNorm1d, nn.BatchNorm2d)
