"""The configs of the learners that only have a log. Nothing here imports torch."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from annotated_types import Gt, Le, Lt

from ...contracts import ConfigError, Count, Fraction, NonNegative, Positive, Spaces
from ..config import AlgoConfig, Schedule, is_mostly_arithmetic
from ..networks.config import ContinuousNetworkConfig
from ..sizes import Networks, Repeats, Samples, Width, check_widths

Share = Annotated[float, Gt(0), Le(1)]


@dataclass(frozen=True, kw_only=True)
class OfflineNetworkConfig(ContinuousNetworkConfig):
    hidden: list[Width] = field(default_factory=lambda: [64, 64])


@dataclass(frozen=True, kw_only=True)
class LayerNormNetworkConfig(OfflineNetworkConfig):
    """It bounds the values of actions that were never logged, which may else grow without end."""

    layer_norm: bool = True


@dataclass(frozen=True, kw_only=True)
class OfflineConfig(AlgoConfig):
    batch_size: Samples = 256
    """Samples of one gradient step, over all ranks."""
    iteration_updates: Repeats = 100
    """Updates of one iteration, after which the losses are measured and logged."""
    lr: Positive = 1e-3
    """Adam's learning rate."""
    schedule: Schedule = "linear"
    """`linear` takes the learning rates to 0 over the budget."""
    best_share: Share = 1.0
    """Learn from only this share of the episodes, those with the highest returns."""
    normalize_observations: bool = True
    """Standardise observations. Images are centred pixel by pixel, or else divided by 255."""
    observation_clip: Positive = 5.0
    """The bound on standardised observations, images aside."""
    smallest_std: Positive | None = None
    """A feature that varies less is divided by this. With null, its units play no part."""
    network: OfflineNetworkConfig = field(default_factory=OfflineNetworkConfig)
    """The actor, and any critics."""

    iteration_key = "algo.iteration_updates"
    structural = (
        *AlgoConfig.structural,
        *("network", "normalize_observations", "smallest_std", "best_share"),
    )

    @property
    def needs_rewards(self) -> bool:
        return self.best_share < 1

    def why_no_hook(self, hook: str) -> str | None:
        return None if hook in ("loss", "settings") else f"{self.name} only takes terms for a loss"

    @property
    def joinable_losses(self) -> tuple[str, ...]:
        return ("actor",)

    def initializers(self) -> dict[str, object]:
        return self.network.initializers()

    def steps_per_iteration(self) -> int:
        return self.iteration_updates

    def updates_per_step(self) -> float:
        return 1.0

    def is_compute_bound(self, spaces: Spaces) -> bool:
        return is_mostly_arithmetic(spaces, self.batch_size, self.network.hidden)

    def key_that_plays_no_episodes(self) -> str | None:
        return "algo.name"

    def check(self, spaces: Spaces) -> None:
        from gymnasium.spaces import Box, Discrete, MultiDiscrete

        from ..networks.requirements import check_observations
        from ..requirements import check_bounded_box

        if not isinstance(spaces.action, Box | Discrete | MultiDiscrete):
            raise ConfigError(
                f"{self.name} takes Box, Discrete and MultiDiscrete actions, not {spaces.action}.",
                "algo",
            )
        if isinstance(spaces.action, Box):
            check_bounded_box(self.name, spaces.action, "iql")
        check_observations(self.name, spaces.observation, self.network)


@dataclass(frozen=True, kw_only=True)
class BCConfig(OfflineConfig):
    # It has no critics, and so no keys for them.
    gamma: ClassVar[float] = 0.0
    n_step: ClassVar[int] = 1
    critics: ClassVar[int] = 0
    target_every: ClassVar[int] = 1


@dataclass(frozen=True, kw_only=True)
class OfflineCriticConfig(OfflineConfig):
    gamma: Annotated[Fraction, Lt(1)] = 0.99
    """The discount."""
    n_step: Repeats = 5
    """The n of n-step returns: rewards that a target adds up before it bootstraps."""
    critics: Networks = 2
    """How many critics there are. A target takes the least of their values."""
    tau: Share = 0.01
    """Polyak averaging: how far target networks move towards the trained ones. 1 copies them."""
    target_every: Count = 1
    """Minibatches between two moves of the target networks."""

    structural = (*OfflineConfig.structural, "critics", "gamma")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_widths(self.network.hidden, "algo.network.hidden", self.critics)

    @property
    def needs_rewards(self) -> bool:
        return True

    @property
    def joinable_losses(self) -> tuple[str, ...]:
        return ("actor", "critic")


@dataclass(frozen=True, kw_only=True)
class TD3BCConfig(OfflineCriticConfig):
    alpha: NonNegative = 5.0
    """The weight of the critic's value, over its mean size, beside the logged actions."""
    target_noise: NonNegative = 0.2
    """The σ of the noise on the next action in a target."""
    target_noise_clip: Positive = 0.5
    """The bound on that noise."""
    policy_delay: Count = 2
    """Minibatches between two steps of the actor."""
    network: LayerNormNetworkConfig = field(default_factory=LayerNormNetworkConfig)
    """The actor and the critics."""

    def check(self, spaces: Spaces) -> None:
        from gymnasium.spaces import Box

        if not isinstance(spaces.action, Box):
            raise ConfigError(
                f"td3_bc takes continuous actions, and these are {spaces.action}. Use algo=iql "
                "or, if a run with no env took amounts for choices, data.discrete=false.",
                "algo",
            )
        super().check(spaces)


@dataclass(frozen=True, kw_only=True)
class IQLConfig(OfflineCriticConfig):
    expectile: Annotated[float, Gt(0), Lt(1)] = 0.7
    """Of the logged actions' values, the one that a state's value fits. 0.5 is their mean."""
    beta: NonNegative = 1.0
    """An action is cloned with the weight exp(β A), for its advantage A in standard deviations."""
    max_weight: Positive = 10.0
    """The bound on that weight."""
