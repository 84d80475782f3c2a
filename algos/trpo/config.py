"""TRPO's config."""

from dataclasses import dataclass, field
from typing import Annotated

from annotated_types import Ge, Le

from ...contracts import ConfigError, Count, NonNegative, Positive, Section
from ..config import OnPolicyConfig, Schedule
from ..sizes import Repeats


@dataclass(frozen=True, kw_only=True)
class ReuseConfig(Section):
    gradients: Annotated[int, Ge(0), Le(10_000)] = 0
    """How many earlier policy gradients to keep. It has shown no gain, and with small steps it
    has done harm (docs/controls.md)."""
    sharpness: NonNegative = 100.0
    """α in each one's weight, softmax(−α · its policy's KL distance from the present one)."""


@dataclass(frozen=True, kw_only=True)
class TRPOConfig(OnPolicyConfig):
    epochs: Repeats = 5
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
    reuse: ReuseConfig = field(default_factory=ReuseConfig)
    """Mix earlier gradients into each policy gradient."""

    refuses_memory = None

    def why_no_hook(self, hook: str) -> str | None:
        if hook == "loss" and self.network.shared:
            return "trpo adds terms only to its value fit, which leaves a shared torso alone"
        return super().why_no_hook(hook)

    @property
    def joinable_losses(self) -> tuple[str, ...]:
        """The policy's step comes from a line search, and not from a loss."""
        return ("critic",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reuse.gradients and self.network.memory != "none":
            raise ConfigError(
                "an earlier policy cannot read another one's hidden states. Set it to 0, or drop "
                "algo.network.memory.",
                "algo.reuse.gradients",
            )
