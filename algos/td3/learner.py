"""TD3 (Fujimoto et al., 2018, "Addressing Function Approximation Error in Actor-Critic…")."""

from ..ddpg.learner import DDPG
from .config import TD3Config


class TD3(DDPG):
    """DDPG's learner, with the paper's three changes switched on by its config."""

    Config = TD3Config
