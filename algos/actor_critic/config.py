"""What the configs of DDPG, TD3 and SAC share. Nothing here imports torch."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...contracts import (
    ConfigError,
    Count,
    NonNegative,
    Positive,
    Spaces,
)
from ..components.config import DemonstrationsConfig, DisagreementConfig
from ..networks.config import ContinuousNetworkConfig
from ..q_learning.config import OffPolicyConfig, check_goals
from ..sizes import Networks, check_widths

if TYPE_CHECKING:
    from ..data.demonstrations import Demonstration


@dataclass(frozen=True, kw_only=True)
class ActorCriticConfig(OffPolicyConfig):
    actor_lr: Positive | None = None
    """The actor's learning rate, if it is not `lr`."""
    policy_delay: Count = 1
    """Minibatches between two steps of the actor."""
    critics: Networks = 2
    """How many critics there are. A target takes the least of their values."""
    weight_decay: NonNegative = 0.0
    """The critics' loss gains this times half the squares of their weight matrices."""
    action_penalty: NonNegative = 0.0
    """The actor's loss gains this times its mean squared action, whose bounds count as ±1."""
    normalize_returns: bool = False
    """The critics learn targets that are standardised by running statistics."""
    pop_art: bool = False
    """Rescale the critics as those statistics move, so that their values stay."""
    network: ContinuousNetworkConfig = field(default_factory=ContinuousNetworkConfig)
    """The actor and the critics."""
    critic_only: list[str] = field(default_factory=list)
    """Keys of a `Dict` observation that critics see and the actor does not, as in `arm/mass`."""
    demonstrations: DemonstrationsConfig = field(default_factory=DemonstrationsConfig)
    """Learning from demonstrations too."""

    vds: DisagreementConfig = field(default_factory=DisagreementConfig)
    """Value disagreement sampling."""

    structural = (
        *OffPolicyConfig.structural,
        *("critics", "critic_only", "normalize_returns", "vds.members"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "network", self.network.for_critics_of(self.critic_only))
        check_widths(self.network.hidden, "algo.network.hidden", self.critics + self.vds.members)
        if self.pop_art and not self.normalize_returns:
            raise ConfigError(
                "it follows the statistics of the returns. Set algo.normalize_returns=true.",
                "algo.pop_art",
            )
        if self.pop_art and self.network.critic is not None:
            raise ConfigError(
                "it rescales a critic's output layer, and algo.network.critic replaces that. "
                "Leave it out, or give your module as algo.network.encoder.",
                "algo.pop_art",
            )

    @property
    def joinable_losses(self) -> tuple[str, ...]:
        return ("actor", "critic")

    def key_that_chooses_starts(self) -> str | None:
        return "algo.vds.members" if self.vds.members else None

    def env_methods(self) -> dict[str, str]:
        needed = ("sample_goals", "set_goal") if self.vds.members else ()
        return super().env_methods() | dict.fromkeys(needed, "algo.vds.members")

    def key_that_needs_a_policy(self) -> str | None:
        return "algo.vds.freeze_policy" if self.vds.freeze_policy else None

    def check(self, spaces: Spaces) -> None:
        from ..networks.requirements import check_critic_only
        from ..requirements import check_bounded_box

        check_bounded_box(self.name, spaces.action, "her_dqn" if self.her.enabled else "dqn")
        if self.vds.members:
            check_goals(spaces.observation, "choosing goals", "algo.vds.members", "0")
        super().check(spaces)
        check_critic_only(self.critic_only, spaces.observation, self.network)
        self.read_demonstrations(spaces)

    def read_demonstrations(self, spaces: Spaces) -> "list[Demonstration]":
        from ..data.demonstrations import load_demonstrations

        if not (file := self.demonstrations.file):
            return []
        episodes = load_demonstrations(file, spaces, self.demonstrations.allow_pickle)
        if episodes[0].rewards is None and not self.her.enabled:
            raise ConfigError(
                f"{file} holds no rewards, and only hindsight can work them out. Save them too.",
                "algo.demonstrations.file",
            )
        if missing := [key for key in self.her.info_keys if key not in episodes[0].infos]:
            raise ConfigError(
                f"{file} holds no info/{missing[0]}, which algo.her.info_keys names. Save it too.",
                "algo.demonstrations.file",
            )
        return episodes
