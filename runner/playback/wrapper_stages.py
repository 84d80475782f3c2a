"""Which wrappers an exported model can hold, and the stages that they become."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium
import torch
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from gymnasium.vector import VectorRewardWrapper, VectorWrapper

from ...algos.spaces import part_at, parts_of
from ...contracts import MASK, ConfigError, Space, Spaces
from ...envs.factory import spaces_of
from ...envs.wrappers.masks import ActionMask
from ...envs.wrappers.observations import (
    DropKeys,
    FrameStack,
    History,
    ObservationNoise,
    SelectFeatures,
)
from ...envs.wrappers.rewards import FallPenalty
from .history_stages import Differences, Stack
from .stages import MASK_IN_INFO, Flatten, LiftMask, OnAction, OnPart, Path, Stage, affine, floats

_BASES = (gymnasium.Wrapper, gymnasium.RewardWrapper, VectorWrapper, VectorRewardWrapper)
_TRANSPARENT = (
    *(FallPenalty, wrappers.NormalizeReward, wrappers.vector.NormalizeReward, wrappers.TimeLimit),
    *(wrappers.RecordEpisodeStatistics, wrappers.vector.RecordEpisodeStatistics),
    *(wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.RecordVideo),
)


@dataclass
class Stages:
    """Innermost first."""

    stages: list[Stage] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    # The wrappers that only simulate a machine's faults, which the machine brings itself.
    left_out: list[str] = field(default_factory=list)
    # Those of the bare env, if there is any wrapper.
    spaces: Spaces | None = None
    from_info: dict[Path, Space] = field(default_factory=dict)

    def add(self, layer: Any) -> None:
        """A wrapper around those so far."""
        kind = type(layer)
        self.spaces = self.spaces or spaces_of(layer.env)
        self.stages += _stages_of(layer)
        (self.left_out if kind is ObservationNoise else self.names).append(kind.__name__)
        if kind is ActionMask:
            self.from_info[MASK_IN_INFO] = layer.observation_space[MASK]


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


def _stages_of(layer: Any) -> list[Stage]:
    """By the exact class, as a subclass may do anything."""
    kind, inner = type(layer), spaces_of(layer.env)
    if kind in (wrappers.FilterObservation, DropKeys, ObservationNoise):
        return []  # A model's inputs go by name, so other keys just are none.
    if kind in (FrameStack, History, SelectFeatures):
        return [_of_ours(layer, inner)]
    if kind is ActionMask:
        return [LiftMask(isinstance(inner.observation, Dict))]
    if kind is wrappers.FrameStackObservation:
        return [_padded_stack(layer, *each) for each in parts_of(inner.observation).items()]
    if kind in (wrappers.NormalizeObservation, wrappers.vector.NormalizeObservation):
        mean, std = floats(layer.obs_rms.mean), floats((layer.obs_rms.var + layer.epsilon) ** 0.5)
        own = layer.observation if kind is wrappers.NormalizeObservation else layer.observations
        return [OnPart((), lambda seen: (seen.float() - mean) / std, own)]
    if kind is wrappers.RescaleObservation:
        return [
            OnPart((), affine(layer.observation, layer.env.observation_space), layer.observation)
        ]
    if kind is wrappers.FlattenObservation:
        flattenable = Box | Discrete | MultiBinary | MultiDiscrete
        if not all(isinstance(each, flattenable) for each in parts_of(inner.observation).values()):
            raise cannot_hold(f"{kind.__name__} of {inner.observation}")
        return [Flatten(inner.observation, layer.observation)]
    if kind is wrappers.RescaleAction:
        return [OnAction(affine(layer.action, layer.action_space), layer.action)]
    if kind is wrappers.ClipAction:
        low, high = floats(layer.env.action_space.low), floats(layer.env.action_space.high)
        return [OnAction(lambda actions: actions.clamp(low, high), layer.action)]
    raise cannot_hold(kind.__name__)


def _of_ours(layer: Any, inner: Spaces) -> Stage:
    path = (layer._key,) if layer._key else ()
    space = parts_of(inner.observation)[path]
    if isinstance(layer, SelectFeatures):
        kept = torch.tensor(layer._kept) % (space.shape or (1,))[-1]
        return OnPart(path, lambda seen: seen.index_select(-1, kept))
    if isinstance(layer, History):
        actions = inner.action if len(layer._actions) else None
        return Differences(path, space, len(layer._seen), actions)
    axis = 1 if layer._axis == 0 else -1
    join = partial(torch.cat, dim=axis) if layer._has_channels else partial(torch.stack, dim=-1)
    return Stack(path, space, layer._count, join)


def _padded_stack(layer: Any, path: Path, space: Space) -> Stage:
    padding = None if layer.padding_type == "reset" else floats(part_at(path, layer.padding_value))
    return Stack(path, space, layer.stack_size, partial(torch.stack, dim=1), padding)
