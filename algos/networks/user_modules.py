"""A user's own encoder, named by its import path."""

import copy
import pkgutil
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict
from torch import Tensor, nn

from ...contracts import ConfigError, Space, keys_of
from ..backend.transfer import as_tensor
from ..spaces import part_at, parts_of, storage_dtype
from .config import NetworkConfig
from .inputs import make_input, split_parts

_KEY = "algo.network.encoder"
_EXAMPLES, _REPEATS = 16, 16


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
        self.size = shape[1]

    def forward(self, inputs: Any) -> Tensor:
        given = dict(zip(self._keys, inputs, strict=True)) if self._keys else inputs
        features: Tensor = self.encoder(given)
        return features


@torch.no_grad()
def check_encoder_repeats(space: Space, config: NetworkConfig) -> None:
    """Learning needs the features that the policy acted on: one observation must decide them."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        encoder, prepare = OwnEncoder(space, config), make_input(space, config, clip=None)
        for weights in encoder.parameters():  # A layer that starts at zero would hide its input.
            weights.add_(torch.randn_like(weights), alpha=0.01)
        seen = _examples(space)

        def features(observations: Tensor) -> Tensor:
            result: Tensor = encoder(prepare(observations))
            return result.clone()

        first = features(seen)
        if not all(_agree(first, features(seen), 1e-6) for _ in range(_REPEATS)):
            cause = "gives other features each time for one observation, as with dropout"
        elif not _agree(first[:2], features(seen[:2]), 1e-4):
            cause = "gives features that depend on the rest of the batch, as with batch norm"
        elif encoder.eval() and not _agree(first, features(seen), 1e-4):
            cause = "gives other features after `eval()`"
        else:
            return
    raise ConfigError(
        f"{keys_of(config.encoder)['_target_']} {cause}, so a policy would not repeat in training "
        "what it did in the env. Take that out or freeze it; nn.LayerNorm is fine.",
        _KEY,
    )


def _examples(space: Space) -> Tensor:
    records = np.zeros((_EXAMPLES, *(space.shape or ())), storage_dtype(space))
    rng = np.random.default_rng(0)
    for path, part in parts_of(copy.deepcopy(space)).items():
        column = part_at(path, records)
        if isinstance(part, Box) and column.dtype.kind == "f":  # Its bounds may be enormous.
            column[:] = rng.standard_normal(column.shape).clip(part.low, part.high)
        else:
            part.seed(0)
            column[:] = [part.sample() for _ in column]
    return as_tensor(records)


def _agree(one: Tensor, other: Tensor, share: float) -> bool:
    one, other = one.nan_to_num(), other.nan_to_num()
    return bool((one - other).abs().max() <= share * one.abs().max())
