"""The sections of an on-policy config. Nothing here imports torch."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Le

from ..contracts import ConfigError, Count, CountOrZero, Fraction, Positive, Section, Target
from .sizes import Width, check_widths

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
class MirrorConfig(Section):
    observations: list[CountOrZero] = field(default_factory=list)
    """For each feature of the mirror image, the feature that it is taken from."""
    observation_signs: list[Literal[1, -1]] = field(default_factory=list)
    """What each is then multiplied by. By default 1."""
    actions: list[CountOrZero] = field(default_factory=list)
    """The same for the dimensions of a `Box` action, or for the choices of a `Discrete` one."""
    action_signs: list[Literal[1, -1]] = field(default_factory=list)
    """−1 reflects a dimension about the middle of its bounds. By default 1."""
    history: Count = 1
    """The `steps` of a `History` wrapper, whose features then need not be listed."""
    pool_normalizer: bool = True
    """Whether the observation statistics see the mirror images too."""

    def __post_init__(self) -> None:
        is_used = self.observations or self.observation_signs or self.actions or self.action_signs
        for name in ("observation", "action") if is_used else ():
            places, signs = getattr(self, f"{name}s"), getattr(self, f"{name}_signs")
            signs = signs or [1] * len(places)
            if not places or sorted(places) != list(range(len(places))):
                cause = "it must hold each of the places 0, 1, 2, … once"
            elif len(signs) != len(places):
                cause = f"it has {len(places)} places, and {name}_signs has {len(signs)}"
            elif wrong := [
                i for i, j in enumerate(places) if places[j] != i or signs[i] != signs[j]
            ]:
                cause = f"mirroring twice does not give back place {wrong[0]}"
            else:
                continue
            raise ConfigError(f"{cause}.", f"algo.mirror.{name}s")


@dataclass(frozen=True, kw_only=True)
class HardSeedsConfig(Section):
    probability: Fraction = 0.0
    """The chance that an episode starts from the seed of one that failed, until it is solved."""
    below: float | None = None
    """A return below this is a failure. By default the env's `is_success` says, or else an
    episode has failed if it ended before its time limit."""
    capacity: Count = 1000
    """The most seeds to keep. The oldest go first."""
