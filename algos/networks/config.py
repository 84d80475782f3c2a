"""The config of the networks and of the action distribution. Nothing here imports torch."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Le

from ...contracts import ConfigError, CountOrZero, Positive, Section, Target
from ..sizes import Width, check_widths

Spread = Literal["learned", "state", "constant"]

ENCODERS = ("auto", "mlp", "cnn_tiny", "cnn_small", "cnn_large", "cnn_grid")


@dataclass(frozen=True, kw_only=True)
class ActionsConfig(Section):
    distribution: Literal["gaussian", "beta", "bernoulli", "levels"] = "gaussian"
    """`bernoulli` takes one bound or the other, and `levels` cuts each range into steps."""
    levels: Annotated[int, Ge(2), Le(1000)] = 3
    """How many levels each dimension has, its bounds included."""
    beta_floor: Positive = 1.0
    """Beta's α and β are this plus a softplus. Below 1, its density can pile up at the bounds."""
    spread: Spread = "learned"
    """The Gaussian's log σ: one learned vector, an output for each `state`, or `constant`."""
    mean_sigmoid: Positive | None = None
    """Keeps the Gaussian's mean within the bounds, by a sigmoid of this many times the output."""

    def __post_init__(self) -> None:
        if self.distribution != "gaussian" and (self.spread != "learned" or self.mean_sigmoid):
            raise ConfigError(
                f"it is a Gaussian's, and the distribution is {self.distribution}. Leave it out.",
                f"algo.actions.{'mean_sigmoid' if self.mean_sigmoid else 'spread'}",
            )


@dataclass(frozen=True, kw_only=True)
class PhasesConfig(Section):
    starts: list[float] = field(default_factory=list)
    """The values of the feature at which the second phase begins, the third, and so on."""
    feature: int = -1
    """The place in the raw observation of the number that tells the phase, such as the time."""
    key: str | None = None
    """The part of a dictionary observation that holds the feature."""

    def __post_init__(self) -> None:
        if self.starts != sorted(set(self.starts)):
            raise ConfigError("they must rise.", "algo.network.phases.starts")


@dataclass(frozen=True, kw_only=True)
class NetworkConfig(Section):
    encoder: Target = "auto"
    """`mlp`, `cnn_tiny`, `cnn_small`, `cnn_large`, `cnn_grid` or the import path of your own.
    `auto` is `cnn_small` for images and `mlp` otherwise."""
    hidden: list[Width] = field(default_factory=lambda: [64, 64])
    """The MLP's widths. A CNN on a plain image has a dense layer of its own instead."""
    activation: Literal["tanh", "relu", "elu", "silu"] = "tanh"
    """The MLP's activation. CNNs use ReLU."""
    shared: bool = False
    """Whether policy and value share one tower."""
    init: Literal["orthogonal", "unit_norm"] = "orthogonal"
    """`unit_norm` gives each unit a random weight vector of length 1."""
    log_std: float | None = None
    """The first log σ of continuous actions, whose bounds count as ±1. By default 0, or that of
    the policy in `init_from`."""
    memory: Literal["none", "lstm", "gru"] = "none"
    """A recurrent layer at the end of each tower."""
    memory_size: Annotated[int, Ge(1), Le(4096)] = 64
    """The recurrent layer's width."""
    noisy: bool = False
    """Give the policy's dense layers learned noise, which is drawn once for each iteration."""
    second_value: list[Width] = field(default_factory=list)
    """The widths of a second value tower, whose output is added to the first one's."""
    phases: PhasesConfig = field(default_factory=PhasesConfig)
    """Separate policies and values for the phases of an episode."""
    unhidden: list[str] = field(default_factory=list)
    """Parts of the observation that networks see although a key begins with `_`, as in `a/_b`."""

    def __post_init__(self) -> None:
        check_widths(self.hidden, "algo.network.hidden", copies=len(self.phases.starts) + 1)
        check_widths(self.second_value, "algo.network.second_value")
        if isinstance(self.encoder, str) and not re.search("[:.]", self.encoder):
            object.__setattr__(self, "encoder", self.encoder.lower())
            if self.encoder not in ENCODERS:
                raise ConfigError(
                    f"no encoder is called {self.encoder}. Choose from {', '.join(ENCODERS)}, "
                    "or name your own as module:Class.",
                    "algo.network.encoder",
                )
        if self.phases.starts and self.memory != "none" and not self.shared:
            raise ConfigError(
                "a phase's own memory would know nothing of the phases before it. "
                "Set algo.network.shared=true, which gives all phases one.",
                "algo.network.phases",
            )

    @property
    def has_own_encoder(self) -> bool:
        return self.encoder not in ENCODERS


@dataclass(frozen=True, kw_only=True)
class OffPolicyNetworkConfig(Section):
    encoder: Literal["auto", "mlp", "cnn_tiny", "cnn_small", "cnn_large"] = "auto"
    """`auto` is `cnn_small` for images and `mlp` otherwise."""
    hidden: list[Width] = field(default_factory=lambda: [256, 256])
    """The MLP's widths."""
    activation: Literal["tanh", "relu"] = "relu"
    """The MLP's activation. CNNs use ReLU."""
    layer_norm: bool = False
    """Normalise each of the MLP's layers before its activation."""
    output_init: Positive | None = None
    """The output layers start uniform within ± this, or with null as torch starts them."""
    unhidden: list[str] = field(default_factory=list)
    """Parts of the observation that networks see although a key begins with `_`, as in `a/_b`."""

    def __post_init__(self) -> None:
        check_widths(self.hidden, "algo.network.hidden")


@dataclass(frozen=True, kw_only=True)
class ContinuousNetworkConfig(OffPolicyNetworkConfig):
    action_layer: CountOrZero = 0
    """How many of a critic's hidden layers come before the action joins."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.action_layer >= len(self.hidden):
            raise ConfigError(
                f"a critic needs a hidden layer after the action joins it, which is after "
                f"algo.network.action_layer={self.action_layer} of them. Add a layer.",
                "algo.network.hidden",
            )
