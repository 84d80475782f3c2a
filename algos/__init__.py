"""Learners and the parts that they share. The names here are what a variant subclasses."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .a2c.config import A2CConfig as A2CConfig
    from .a2c.learner import A2C as A2C
    from .acktr.config import ACKTRConfig as ACKTRConfig
    from .acktr.learner import ACKTR as ACKTR
    from .baselines.config import RandomConfig as RandomConfig
    from .baselines.config import ScriptedConfig as ScriptedConfig
    from .baselines.learner import Random as Random
    from .baselines.learner import Scripted as Scripted
    from .ddpg.config import DDPGConfig as DDPGConfig
    from .ddpg.learner import DDPG as DDPG
    from .dqn.config import DQNConfig as DQNConfig
    from .dqn.learner import DQN as DQN
    from .meta_td3.config import MetaTD3Config as MetaTD3Config
    from .meta_td3.learner import MetaTD3 as MetaTD3
    from .multi_agent.config import IPPOConfig as IPPOConfig
    from .multi_agent.learner import IPPO as IPPO
    from .offline.config import BCConfig as BCConfig
    from .offline.config import IQLConfig as IQLConfig
    from .offline.config import TD3BCConfig as TD3BCConfig
    from .offline.learner import BC as BC
    from .offline.learner import IQL as IQL
    from .offline.learner import TD3BC as TD3BC
    from .ppo.config import PPOConfig as PPOConfig
    from .ppo.learner import PPO as PPO
    from .reinforce.config import REINFORCEConfig as REINFORCEConfig
    from .reinforce.learner import REINFORCE as REINFORCE
    from .sac.config import SACConfig as SACConfig
    from .sac.learner import SAC as SAC
    from .td3.config import TD3Config as TD3Config
    from .td3.learner import TD3 as TD3
    from .trpo.config import TRPOConfig as TRPOConfig
    from .trpo.learner import TRPO as TRPO

FOLDERS = {
    "TRPO": "trpo",
    "PPO": "ppo",
    "IPPO": "multi_agent",
    "A2C": "a2c",
    "ACKTR": "acktr",
    "REINFORCE": "reinforce",
    "DDPG": "ddpg",
    "TD3": "td3",
    "SAC": "sac",
    "DQN": "dqn",
    "MetaTD3": "meta_td3",
    "BC": "offline",
    "TD3BC": "offline",
    "IQL": "offline",
    "Random": "baselines",
    "Scripted": "baselines",
}
# Imported on first use, so that a config class brings no torch with it.
_HOMES = {
    **{name: f"{folder}.learner" for name, folder in FOLDERS.items()},
    **{f"{name}Config": f"{folder}.config" for name, folder in FOLDERS.items()},
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
