"""PPO's config."""

from dataclasses import dataclass
from typing import Literal

from ...contracts import ConfigError, NonNegative, Positive
from ..config import OnPolicyConfig, Schedule


@dataclass(frozen=True, kw_only=True)
class PPOConfig(OnPolicyConfig):
    clip: Positive = 0.2
    """How far from 1 the probability ratio may move before its gradient is cut."""
    clip_schedule: Schedule = "constant"
    """`linear` takes the clip range to 0 over the budget."""
    value_coef: NonNegative = 0.5
    """The weight of the value loss."""
    value_clip: Positive | None = None
    """How far a value may move from its old one before its gradient is cut."""
    max_grad_norm: Positive | None = 0.5
    """The bound on the gradient's norm, or null for none."""
    desired_kl: Positive | None = None
    """Adapt the learning rate after each minibatch, to keep the KL divergence near this."""
    stop_kl: Positive | None = None
    """End an iteration's updates at the first minibatch whose KL divergence is above this."""
    max_kl: Positive | None = None
    """An epoch whose KL divergence is above this is the last, and lowers the rate for a while."""

    optimizer: Literal["adam", "muon"] = "adam"
    """`muon` orthogonalises each weight matrix's step. It takes about the same `lr`."""
    value_lr: Positive | None = None
    """The learning rate of the value's own layers, if not `lr`. It changes along with that."""

    structural = (*OnPolicyConfig.structural, "value_lr")
    refuses_memory = None

    @property
    def watches_kl(self) -> bool:
        return bool(self.desired_kl or self.stop_kl)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.desired_kl and self.epochs * self.minibatch_count(self.copies) == 1:
            raise ConfigError(
                "an iteration's first update meets the old policy, so it takes a second to see "
                "a divergence. Raise algo.epochs, or lower algo.minibatch_size.",
                "algo.desired_kl",
            )
        if self.max_kl and self.watches_kl:
            raise ConfigError(
                "algo.desired_kl or algo.stop_kl already steers by the divergence. Set it to null.",
                "algo.max_kl",
            )
        if self.desired_kl and self.schedule != "constant":
            raise ConfigError(
                "it sets the learning rate, and so does the schedule. Add algo.schedule=constant.",
                "algo.desired_kl",
            )
