"""TRPO's config."""

from dataclasses import dataclass

from ...contracts import Count, NonNegative, Positive
from ..config import OnPolicyConfig, Schedule


@dataclass(frozen=True, kw_only=True)
class TRPOConfig(OnPolicyConfig):
    epochs: Count = 5
    """Passes of the value fit over each batch."""
    lr: Positive = 1e-3
    """Adam's learning rate in the value fit."""
    max_kl: Positive = 0.01
    """The size of the trust region, as a mean KL divergence."""
    max_kl_schedule: Schedule = "constant"
    """`linear` shrinks the trust region to 0 over the budget."""
    damping: NonNegative = 0.1
    """Added to the diagonal of the Fisher matrix."""
    cg_iterations: Count = 10
    """Conjugate-gradient iterations for the step's direction."""
    fisher_stride: Count = 5
    """The Fisher matrix is estimated on one sample in this many."""
    line_search_steps: Count = 10
    """Step sizes to try, each half of the one before."""
