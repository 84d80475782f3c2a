"""TD3's config."""

from dataclasses import dataclass

from ...contracts import Count, NonNegative
from ..ddpg.config import DDPGConfig
from ..sizes import Networks


@dataclass(frozen=True, kw_only=True)
class TD3Config(DDPGConfig):
    critics: Networks = 2
    """How many critics there are. A target takes the least of their values."""
    target_noise: NonNegative = 0.2
    """The σ of the noise on the next action in a target."""
    policy_delay: Count = 2
    """Minibatches between two steps of the actor."""
    target_every: Count = 2
    """Minibatches between two moves of the target networks."""
