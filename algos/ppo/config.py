"""PPO's config."""

from dataclasses import dataclass

from ...contracts import NonNegative, Positive
from ..config import OnPolicyConfig


@dataclass(frozen=True, kw_only=True)
class PPOConfig(OnPolicyConfig):
    clip: Positive = 0.2
    """How far from 1 the probability ratio may move before its gradient is cut."""
    value_coef: NonNegative = 0.5
    """The weight of the value loss."""
    max_grad_norm: Positive | None = 0.5
    """The bound on the gradient's norm, or null for none."""
