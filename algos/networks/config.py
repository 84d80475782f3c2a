"""The config of the networks and of the action distribution. Nothing here imports torch."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, Literal, Self

from annotated_types import Ge, Le

from ...contracts import ConfigError, CountOrZero, Positive, Section, Target, keys_of
from ..sizes import Width, check_widths
from .cnns import CNNS

StdKind = Literal["learned", "state", "constant"]

ENCODERS = ("auto", "mlp", *CNNS)

Activation = Literal["tanh", "relu", "elu", "silu"]
Init = Literal["orthogonal", "unit_norm", "torch"]


@dataclass(frozen=True, kw_only=True)
class ActionsConfig(Section):
    distribution: Literal["gaussian", "beta", "bernoulli", "levels"] = "gaussian"
    """`bernoulli` takes one bound or the other, and `levels` cuts each range into steps."""
    levels: Annotated[int, Ge(2), Le(1000)] = 3
    """How many levels each dimension has, its bounds included."""
    beta_floor: Positive = 1.0
    """Beta's α and β are this plus a softplus. Below 1, its density can pile up at the bounds."""
    spread: StdKind = "learned"
    """The log standard deviation: a `learned` vector, an output for each `state`, or `constant`.
    `state` has shown no clear gain (docs/controls.md)."""
    mean_sigmoid: Positive | None = None
    """Keeps the Gaussian's mean within the bounds, by a sigmoid of this many times the output.
    It has shown no gain (docs/controls.md)."""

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
    """All keys, with the on-policy defaults. The subclasses below have the off-policy ones."""

    encoder: Target = "auto"
    """`mlp`, `cnn_tiny`, `cnn_small`, `cnn_large`, `cnn_motion`, `cnn_centroids`, `cnn_grid` or
    the import path of your own. `auto` is `cnn_small` for images and `mlp` otherwise."""
    actor: Target | None = None
    """The import path of your own whole actor, from observations to the distribution's inputs."""
    critic: Target | None = None
    """The import path of your own whole value function or Q-function."""
    hidden: list[Width] = field(default_factory=lambda: [64, 64])
    """The MLP's widths. A CNN on a plain image has a dense layer of its own instead."""
    activation: Activation = "tanh"
    """The MLP's activation. CNNs use ReLU."""
    layer_norm: bool = False
    """Normalise each of the MLP's layers before its activation."""
    init: Init = "orthogonal"
    """The weight initialisation. `unit_norm` gives each unit a random weight vector of length 1.
    `torch` is torch's default for the MLP and the output layers, and orthogonal for a CNN."""
    output_init: Positive | None = None
    """The output layers start uniform within ± this, or with null as `init` says."""
    action_layer: CountOrZero = 0
    """How many of a critic's hidden layers come before the action joins."""
    shared: bool = False
    """Whether policy and value function share one torso."""
    log_std: float | None = None
    """The initial log standard deviation of continuous actions, whose bounds count as ±1.
    By default 0, or that of the policy in `init_from`."""
    memory: Literal["none", "lstm", "gru"] = "none"
    """A recurrent layer at the end of each torso."""
    memory_size: Annotated[int, Ge(1), Le(4096)] = 64
    """The size of the recurrent layer's hidden state."""
    noisy: bool = False
    """Give the policy's dense layers learned noise, which is drawn anew for each iteration, and
    by DQN also for each minibatch."""
    second_value: list[Width] = field(default_factory=list)
    """The widths of a second value network, whose output is added to the first one's."""
    phases: PhasesConfig = field(default_factory=PhasesConfig)
    """Separate policies and value functions for the phases of an episode."""
    unhidden: list[str] = field(default_factory=list)
    """Parts of the observation that networks see although a key begins with `_`, as in `a/_b`."""
    numeric: list[str] = field(default_factory=list)
    """`Discrete` parts of a `Dict`, such as a counter, that are read as a number, not one-hot."""
    reading: Literal["by_kind", "as_numbers"] = "by_kind"
    """`by_kind` reads a `MultiDiscrete` one-hot, standardises no flag or one-hot, and takes arrays
    of any dtype for images. `as_numbers` standardises all but byte images as plain numbers."""

    # The keys that have no meaning in this family of algorithms, each with the reason.
    refused: ClassVar[dict[str, str]] = {
        "action_layer": "an on-policy value function takes no action",
    }

    def __post_init__(self) -> None:
        for key, reason in self.refused.items():
            if self._is_set(key):
                raise ConfigError(f"{reason}. Leave it out.", f"algo.network.{key}")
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
        for role in self.user_modules:
            self._check_user_module(role)
        if self.phases.starts and self.memory != "none" and not self.shared:
            raise ConfigError(
                "a phase's own hidden state would know nothing of the phases before it. "
                "Set algo.network.shared=true, which gives all phases one.",
                "algo.network.phases",
            )

    @property
    def user_modules(self) -> list[str]:
        """Which of `encoder`, `actor` and `critic` name a module of the user's."""
        whole = [role for role in ("actor", "critic") if getattr(self, role) is not None]
        return whole if self.encoder in ENCODERS else ["encoder", *whole]

    def for_critics_of(self, critic_only: list[str]) -> Self:
        """With the hidden keys among `algo.critic_only` unhidden. Actors still go without them."""
        if critic_only and self.shared:
            raise ConfigError(
                "with algo.critic_only, the critic needs a torso of its own. Set it to false.",
                "algo.network.shared",
            )
        if self.phases.starts and self.phases.key in critic_only:
            raise ConfigError(
                "the phase picks the actor, so algo.critic_only cannot name it. Choose another.",
                "algo.network.phases.key",
            )
        hidden = [key for key in critic_only if "/_" in f"/{key}" and key not in self.unhidden]
        return replace(self, unhidden=[*self.unhidden, *hidden]) if hidden else self

    def initializers(self) -> dict[str, object]:
        """The keys that only shape the initial weights, each with None unless it has been set."""
        return {
            f"algo.network.{key}": getattr(self, key) if self._is_set(key) else None
            for key in ("init", "output_init")
        }

    def _is_set(self, key: str) -> bool:
        default = self.__dataclass_fields__[key]
        make = default.default_factory
        return bool(getattr(self, key) != (make() if callable(make) else default.default))

    def _check_user_module(self, role: str) -> None:
        path = keys_of(getattr(self, role)).get("_target_", "")
        if not re.search("[:.]", str(path)):
            raise ConfigError(
                "it has no import path. Give module:Class, or `_target_: module:Class` beside "
                "the arguments.",
                f"algo.network.{role}",
            )
        acts = role == "actor" or "actor" in self.refused
        keys = ["shared", "memory", *["noisy"] * acts, *["action_layer"] * (role == "critic")]
        for key in keys if role != "encoder" else ():
            if self._is_set(key):
                raise ConfigError(
                    f"it shapes the built-in layers, and algo.network.{role} replaces them all. "
                    "Leave it out, or give your module as algo.network.encoder.",
                    f"algo.network.{key}",
                )


_NO_SEQUENCES = "replay gives single steps, and a recurrent layer learns from sequences of them"
_NOT_OFF_POLICY = {
    "memory": f"{_NO_SEQUENCES}. The History and FrameStack wrappers show earlier steps",
    "memory_size": _NO_SEQUENCES,
    "shared": "each off-policy network has its own optimiser and target, so none shares a torso",
    "log_std": "off-policy actors have no state-independent standard deviation",
    "second_value": "off-policy learners have Q-functions, and no state-value function",
    "phases": "a phase's network is started from an on-policy actor and value function",
}


@dataclass(frozen=True, kw_only=True)
class OffPolicyNetworkConfig(NetworkConfig):
    """For a Q-function with an output for each discrete action."""

    hidden: list[Width] = field(default_factory=lambda: [256, 256])
    activation: Activation = "relu"
    init: Init = "torch"

    refused = _NOT_OFF_POLICY | {
        "actor": "the policy is greedy in the Q-function, which algo.network.critic replaces",
        "action_layer": "this Q-function has an output for each action, and takes none as input",
    }


@dataclass(frozen=True, kw_only=True)
class ContinuousNetworkConfig(OffPolicyNetworkConfig):
    """For an actor, and Q-functions that take its action as an input."""

    refused = _NOT_OFF_POLICY | {
        "noisy": "such an actor has noise of its own: SAC's Gaussian, or algo.noise.parameter",
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.critic is None and self.action_layer >= len(self.hidden):
            raise ConfigError(
                f"a critic needs a hidden layer after the action joins it, which is after "
                f"algo.network.action_layer={self.action_layer} of them. Add a layer.",
                "algo.network.hidden",
            )
