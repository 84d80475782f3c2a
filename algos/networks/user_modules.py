"""A user's encoder, actor or critic, named by its import path."""

from __future__ import annotations

import copy
import pkgutil
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from ...contracts import ConfigError, Space, children_of, keys_of
from ..backend.transfer import as_tensor
from ..spaces import part_at, parts_of, storage_dtype
from .config import NetworkConfig
from .inputs import input_fields, make_input

_EXAMPLES, _REPEATS = 16, 16


class UserModule(nn.Module):
    """The module that `algo.network.ROLE` names, tried at once on a batch of zeros.

    An encoder is made from the observation space, and may give any number of features. An actor
    or critic is also told the action space and its outputs. With `action_size` it takes actions.
    """

    def __init__(
        self,
        role: str,
        config: NetworkConfig,
        space: Space,
        action_space: Space | None = None,
        outputs: int | None = None,
        action_size: int = 0,
    ) -> None:
        super().__init__()
        kwargs = keys_of(getattr(config, role))
        self._role, self._path = role, str(kwargs.pop("_target_"))
        self._config, self._space, self._action_size = config, space, action_size
        fields = input_fields(space, config) if children_of(space) else []
        self._keys = ["/".join(each.path) for each in fields]
        arguments = (space, action_space, outputs) if outputs else (space,)
        zeros = as_tensor(np.zeros((2, *(space.shape or ())), storage_dtype(space)))
        try:
            self.add_module(role, pkgutil.resolve_name(self._path)(*arguments, **kwargs))
            shape = self._on_raw(zeros).shape
        except Exception as error:
            made = "observation_space, action_space, outputs" if outputs else "observation_space"
            raise self._refusal(
                f"failed with {error!r}. Name a torch module that is made as Class({made}), and "
                f"called with batches of observations{' and actions' if action_size else ''}."
            ) from error
        if len(shape) != 2 or shape[0] != len(zeros) or shape[1] != (outputs or shape[1]):
            raise self._refusal(
                f"must give [samples, {outputs or 'features'}], and gave {[*shape]} for 2 samples."
            )
        if name := _unregistered_layers(self):
            raise self._refusal(
                f"keeps layers in a plain container, `{name}`, where they would be neither "
                "trained nor saved. Use nn.ModuleList or nn.ModuleDict."
            )
        if outputs and not any(each.requires_grad for each in self.parameters()):
            raise self._refusal("has no parameter to train.")
        self.size = shape[1]
        _frozen_to_buffers(self)

    def forward(self, inputs: Any, *actions: Tensor) -> Tensor:
        observations = dict(zip(self._keys, inputs, strict=True)) if self._keys else inputs
        outputs: Tensor = getattr(self, self._role)(observations, *actions)
        return outputs

    def check_deterministic(self) -> None:
        """Learning needs the outputs that the policy acted on. The check spoils the weights."""
        torch.manual_seed(0)
        for weights in self.parameters():  # A layer that starts at zero would hide its input.
            weights.data.add_(torch.randn_like(weights), alpha=0.01)
        seen = _examples(self._space)
        first = self._on_raw(seen)
        if not all(_agree(first, self._on_raw(seen), 1e-6) for _ in range(_REPEATS)):
            cause = "gives other outputs each time for one observation, as with dropout"
        elif not _agree(first[:2], self._on_raw(seen[:2]), 1e-4):
            cause = "gives outputs that depend on the rest of the batch, as with batch norm"
        elif self.eval() and not _agree(first, self._on_raw(seen), 1e-4):
            cause = "gives other outputs after `eval()`"
        else:
            return
        raise self._refusal(
            f"{cause}, so a policy would not repeat in training what it did in the env. "
            "Take that out or freeze it; nn.LayerNorm is fine."
        )

    @torch.no_grad()
    def _on_raw(self, observations: Tensor) -> Tensor:
        inputs = make_input(self._space, self._config, clip=None)(observations)
        actions = torch.arange(len(observations))[:, None].cos().repeat(1, self._action_size)
        outputs: Tensor = self(inputs, *([actions] if self._action_size else []))
        return outputs.clone()

    def _refusal(self, cause: str) -> ConfigError:
        return ConfigError(f"{self._path} {cause}", f"algo.network.{self._role}")


def check_user_modules(policy: nn.Module) -> None:
    """Refuse modules that are not deterministic. The policy is of no use afterwards."""
    for each in policy.modules():
        if isinstance(each, UserModule):
            each.check_deterministic()


def _unregistered_layers(network: nn.Module) -> str | None:
    """The first attribute that hides weights from `parameters()` in a list, tuple or dict."""
    known = set(network.parameters())
    for module in network.modules():
        for name, value in vars(module).items():
            if not isinstance(value, list | tuple | dict):
                continue
            members = value.values() if isinstance(value, dict) else value
            layers = (each for each in members if isinstance(each, nn.Module))
            if any(not known.issuperset(each.parameters()) for each in layers):
                return name
    return None


def _frozen_to_buffers(network: nn.Module) -> None:
    """Optimisers and target networks can then take all of `parameters()` as one flat vector."""
    for module in network.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            if not parameter.requires_grad:
                delattr(module, name)
                module.register_buffer(name, parameter.data)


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
