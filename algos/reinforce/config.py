"""REINFORCE's config."""

from dataclasses import dataclass

from ...contracts import ConfigError, Count, Fraction, NonNegative, Positive, Spaces
from ..a2c.config import PolicyGradientConfig
from ..sizes import Repeats


@dataclass(frozen=True, kw_only=True)
class REINFORCEConfig(PolicyGradientConfig):
    gae_lambda: Fraction = 1.0
    """Always 1: returns are the rewards to the end of the episode."""
    batch_size: Count = 2048
    """The fewest env steps of one iteration. Each env then finishes the episode that it is in."""
    max_overtime: Count = 5000
    """The most steps that an env takes for that. An episode that lasts longer is cut."""
    minibatch_size: Count | None = None
    """About the samples of one gradient step, over all ranks, or null for the whole batch."""
    epochs: Repeats = 1
    """Passes over each batch."""
    lr: Positive = 3e-3
    """Adam's learning rate."""
    baseline: bool = False
    """Learn a value function, and subtract it from the returns."""
    value_coef: NonNegative = 0.5
    """The weight of the baseline's loss."""
    max_grad_norm: Positive | None = None
    """The bound on the gradient's norm, or null for none."""

    structural = (*PolicyGradientConfig.structural, "baseline")
    refuses_memory = "its episodes do not fill sequences of one length"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gae_lambda != 1:
            raise ConfigError("reinforce takes whole returns. For GAE, use a2c.", "algo.gae_lambda")
        if self.network.second_value and not self.baseline:
            raise ConfigError(
                "there is no first value to add it to. Set algo.baseline=true.",
                "algo.network.second_value",
            )

    @property
    def learns_values(self) -> bool:
        return self.baseline

    def steps_per_iteration(self) -> int:
        return 1

    def per_env_buffer_bytes(self, spaces: Spaces) -> tuple[str, int]:
        _, usual = self.buffer_bytes(spaces)
        return "algo.max_overtime", usual * self.max_overtime // self.batch_size
