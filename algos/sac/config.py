"""SAC's config."""

from dataclasses import dataclass, replace
from typing import Self

from ...contracts import ConfigError, Positive
from ..actor_critic.config import ActorCriticConfig


@dataclass(frozen=True, kw_only=True)
class SACConfig(ActorCriticConfig):
    lr: Positive = 3e-4
    """Adam's learning rate."""
    temperature: Positive | None = None
    """The weight of the entropy, at the start if it is learned. By default 1, or that of the policy
    in `init_from`."""
    learn_temperature: bool = True
    """Move the temperature so that the entropy meets its target, at the actor's learning rate."""
    target_entropy: float | None = None
    """That target, with the actions' bounds as ±1. By default `entropy_per_action` for each."""
    entropy_per_action: float = -1.0
    """The entropy's target for each dimension of the action, without a `target_entropy`."""

    structural = (*ActorCriticConfig.structural, "temperature", "learn_temperature")

    def starting(self, is_trained: bool) -> Self:
        config = super().starting(is_trained)
        return config if is_trained else replace(config, temperature=self.temperature or 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reward_bounds:
            raise ConfigError(
                "SAC's values include the entropy, so rewards do not bound them. Set it to null.",
                "algo.reward_bounds",
            )
