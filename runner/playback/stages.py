"""Wrappers as torch functions of a batch, so that an exported model can hold them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import wrappers
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from gymnasium.vector import VectorRewardWrapper, VectorWrapper
from torch import Tensor

from ...algos.spaces import part_at, parts_of
from ...contracts import ConfigError, Space
from ...envs.factory import spaces_of
from ...envs.wrappers.observations import DropKeys
from ...envs.wrappers.rewards import FallPenalty

_NORMALIZERS = (wrappers.NormalizeObservation, wrappers.vector.NormalizeObservation)
_BASES = (gymnasium.Wrapper, gymnasium.RewardWrapper, VectorWrapper, VectorRewardWrapper)
_TRANSPARENT = (
    *(FallPenalty, wrappers.NormalizeReward, wrappers.vector.NormalizeReward, wrappers.TimeLimit),
    *(wrappers.RecordEpisodeStatistics, wrappers.vector.RecordEpisodeStatistics),
    *(wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.RecordVideo),
)


@dataclass(frozen=True)
class Stage:
    in_torch: Callable[[Any], Tensor]
    # The wrapper's own function, of one value.
    original: Callable[[Any], Any]


@dataclass
class Stages:
    """Each list is in the order in which its values pass through."""

    names: list[str] = field(default_factory=list)
    observations: list[Stage] = field(default_factory=list)
    actions: list[Stage] = field(default_factory=list)
    # What the first of `observations` takes.
    observation_space: "Space | None" = None

    def add(self, layer: Any) -> None:
        """A wrapper around those so far."""
        kind = type(layer)
        if kind in (wrappers.FilterObservation, DropKeys):
            pass  # A model's inputs go by name, so the other keys just are none.
        elif kind in (wrappers.ClipAction, wrappers.RescaleAction):
            self.actions.insert(0, _action_stage(layer))
        else:
            if not self.observations:
                self.observation_space = spaces_of(layer.env).observation
            self.observations.append(_observation_stage(layer))
        self.names.append(kind.__name__)


def is_transparent(kind: Any) -> bool:
    """Whether a wrapper is known to leave observations and actions alone."""
    methods = [getattr(kind, name, None) for name in ("step", "reset")]
    return kind in _TRANSPARENT or any(methods == [base.step, base.reset] for base in _BASES)


def cannot_hold(name: str) -> ConfigError:
    return ConfigError(
        f"{name} may change observations or actions, and an ONNX model cannot hold it. Add --bare "
        "for the network alone, and apply the wrappers yourself, as policy.wrap(env) does.",
        "env.wrappers",
    )


def _observation_stage(layer: Any) -> Stage:
    kind = type(layer)
    if kind in _NORMALIZERS:
        mean, std = _tensor(layer.obs_rms.mean), _tensor((layer.obs_rms.var + layer.epsilon) ** 0.5)
        original = (
            layer.observation if kind is wrappers.NormalizeObservation else layer.observations
        )
        return Stage(lambda seen: (seen.float() - mean) / std, original)
    if kind is wrappers.RescaleObservation:
        return _affine(layer.observation, layer.env.observation_space)
    if kind is not wrappers.FlattenObservation:
        raise cannot_hold(kind.__name__)
    parts = parts_of(layer.env.observation_space)
    if not all(isinstance(e, Box | Discrete | MultiBinary | MultiDiscrete) for e in parts.values()):
        raise cannot_hold(f"{kind.__name__} of {layer.env.observation_space}")

    def flatten(seen: Any) -> Tensor:
        return torch.cat([_flat(part_at(path, seen), part) for path, part in parts.items()], 1)

    return Stage(flatten, layer.observation)


def _action_stage(layer: Any) -> Stage:
    kind = type(layer)
    if kind is wrappers.RescaleAction:
        return _affine(layer.action, layer.action_space)
    low, high = _tensor(layer.env.action_space.low), _tensor(layer.env.action_space.high)
    return Stage(lambda actions: actions.clamp(low, high), layer.action)


def _affine(function: Callable[[Any], Any], space: Box) -> Stage:
    """Through the function's values at the bounds."""
    is_bounded = np.isfinite(space.low) & np.isfinite(space.high) & (space.low < space.high)
    low, high = np.where(is_bounded, space.low, 0.0), np.where(is_bounded, space.high, 1.0)
    slope = _tensor((function(high) - function(low)) / (high - low))
    start, offset = _tensor(low), _tensor(function(low))
    return Stage(lambda values: (values.float() - start) * slope + offset, function)


def _flat(values: Tensor, space: Space) -> Tensor:
    columns = values.unsqueeze(-1).flatten(1)
    if not isinstance(space, Discrete | MultiDiscrete):
        return columns.float()
    sizes = np.ravel(space.n if isinstance(space, Discrete) else space.nvec).tolist()
    choices = zip(np.ravel(space.start).tolist(), sizes, strict=True)
    hot = [columns[:, i : i + 1] == start + torch.arange(n) for i, (start, n) in enumerate(choices)]
    return torch.cat(hot, 1).float()


def _tensor(values: Any) -> Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32)
