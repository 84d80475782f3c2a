"""The config for several agents. Nothing here imports torch."""

from dataclasses import dataclass, field

from ...contracts import BLOCKING, MASK, ConfigError, Fraction, NonNegative, Section, Spaces
from ..ppo.config import PPOConfig


@dataclass(frozen=True, kw_only=True)
class AgentsConfig(Section):
    shared_actor: bool = True
    """All agents have one policy, or else each its own."""
    shared_critic: bool = True
    """All agents have one value function, or else each its own."""
    central_critic: bool = False
    """The value function sees the env's global state too, or else what all agents observe."""
    valid_coef: NonNegative = 0.0
    """The weight of a loss by which the logits predict which actions are allowed."""
    blocking_coef: NonNegative = 0.0
    """The weight of a loss by which the policy predicts whether it is in another agent's way."""
    cloning: Fraction = 0.0
    """The chance that an iteration imitates the env's planner."""


@dataclass(frozen=True, kw_only=True)
class IPPOConfig(PPOConfig):
    agents: AgentsConfig = field(default_factory=AgentsConfig)
    """For envs with several agents."""

    structural = (
        *PPOConfig.structural,
        *(f"agents.{key}" for key in ("shared_actor", "shared_critic", "central_critic")),
        "agents.blocking_coef",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        shares_all = self.agents.shared_actor and self.agents.shared_critic
        if self.agents.central_critic and self.network.shared:
            raise ConfigError(
                "a critic that sees more than the policy needs its own torso. Set it to false.",
                "algo.network.shared",
            )
        if self.network.phases.starts and not shares_all:
            raise ConfigError(
                "networks go by phase or by agent, not by both. Leave one out.",
                "algo.network.phases",
            )
        if self.network.shared and not shares_all:
            raise ConfigError(
                "with one torso, agents would own only their output layers. Set it to false.",
                "algo.network.shared",
            )

    def check(self, spaces: Spaces) -> None:
        from ..spaces import parts_of
        from .spaces import agent_count, member_spaces

        is_team, parts = agent_count(spaces), parts_of(spaces.observation)
        if not is_team and self.agents != AgentsConfig():
            raise ConfigError(
                "it is for several agents, and this env has one. Use algo=ppo, or env=pettingzoo.",
                "algo.agents",
            )
        if self.agents.valid_coef and (MASK,) not in parts:
            raise ConfigError(
                f"the agents observe no {MASK}. Set it to 0.", "algo.agents.valid_coef"
            )
        if self.agents.blocking_coef and (BLOCKING,) not in parts:
            raise ConfigError(
                "the env does not tell who blocks. On env=pathfinding, set "
                "env.kwargs.blocking=true.",
                "algo.agents.blocking_coef",
            )
        super().check(member_spaces(spaces, with_state=False) if is_team else spaces)

    def env_methods(self) -> dict[str, str]:
        return {"demonstrate": "algo.agents.cloning"} if self.agents.cloning else {}

    def key_that_plays_no_episodes(self) -> str | None:
        return "algo.agents.cloning" if self.agents.cloning == 1 else None
