"""Variants of PPO, as users write them."""

from dataclasses import dataclass, field, replace

from drillbook.algos.ppo.learner import PPO


class Plain(PPO):
    pass


@dataclass(frozen=True, kw_only=True)
class TunedConfig(PPO.Config):
    lr: float = PPO.Config.lr
    network: type(PPO.Config(name="ppo").network) = field(
        default_factory=lambda: replace(PPO.Config(name="ppo").network, hidden=[7])
    )
    bonus: float = 1.0


class Tuned(PPO):
    Config = TunedConfig


class Grandchild(Tuned):
    pass
