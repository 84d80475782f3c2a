"""A2C's config."""

from dataclasses import dataclass
from typing import Literal

from ...contracts import ConfigError, Count, Fraction, NonNegative, Positive
from ..config import OnPolicyConfig
from ..sizes import Repeats


@dataclass(frozen=True, kw_only=True)
class PolicyGradientConfig(OnPolicyConfig):
    """What the loss of A2C, ACKTR and REINFORCE reads."""

    value_coef: NonNegative = 0.5
    """The weight of the value loss."""


@dataclass(frozen=True, kw_only=True)
class ActorCriticConfig(PolicyGradientConfig):
    """What A2C and ACKTR share."""

    gae_lambda: Fraction = 1.0
    """GAE's λ. At 1 these are n-step returns, over each env's share of the batch."""
    batch_size: Count = 80
    """Env steps of one iteration, over all envs and ranks."""
    minibatch_size: Count | None = None
    """Samples of one gradient step, over all ranks, or null for the whole batch."""
    epochs: Repeats = 1
    """Passes over each batch."""
    entropy_coef: NonNegative = 0.01
    """The weight of the entropy bonus."""
    normalize_advantages: bool = False
    """Standardise the advantages over the batch."""


@dataclass(frozen=True, kw_only=True)
class A2CConfig(ActorCriticConfig):
    optimizer: Literal["rmsprop", "adam"] = "rmsprop"
    """RMSprop's average decays by 0.99. Either takes `adam_eps` as its ε."""
    lr: Positive = 7e-4
    """The learning rate."""
    max_grad_norm: Positive | None = 0.5
    """The bound on the gradient's norm, or null for none."""
    prediction_coef: NonNegative = 0.0
    """The weight of a loss that predicts the shared torso's features of the next state. It has
    shown no gain (docs/controls.md)."""
    prediction_stop_gradient: bool = True
    """Hold the next state's features fixed in that loss, so that they cannot collapse."""

    structural = (*OnPolicyConfig.structural, "optimizer", "prediction_coef")
    refuses_memory = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prediction_coef and not self.network.shared:
            raise ConfigError(
                "it shapes the features that policy and value share. Set algo.network.shared=true.",
                "algo.prediction_coef",
            )
