"""Refuses an env that the section for agents does not fit, and says why."""

from ...contracts import BLOCKING, MASK, ConfigError, Spaces
from ..ppo.config import PPOConfig
from ..spaces import parts_of
from .config import AgentsConfig
from .spaces import agent_count, member_spaces


def spaces_to_check(config: PPOConfig, spaces: Spaces) -> Spaces:
    """Those that the networks will have."""
    if not agent_count(spaces):
        if config.agents != AgentsConfig():
            raise ConfigError(
                "it is for several agents, and this env has one. Use algo=ppo, or env=pettingzoo.",
                "algo.agents",
            )
        return spaces
    parts = parts_of(spaces.observation)
    if config.agents.valid_coef and (MASK,) not in parts:
        raise ConfigError(f"the agents observe no {MASK}. Set it to 0.", "algo.agents.valid_coef")
    if config.agents.blocking_coef and (BLOCKING,) not in parts:
        raise ConfigError(
            "the env does not tell who blocks. On env=pathfinding, set env.kwargs.blocking=true.",
            "algo.agents.blocking_coef",
        )
    return member_spaces(spaces, with_state=False)
