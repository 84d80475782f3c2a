"""SAC (Haarnoja et al., 2018, "Soft Actor-Critic Algorithms and Applications")."""

from functools import partial

import numpy as np
from torch import Tensor

from ...contracts import Array, Spaces
from ..actor_critic.learner import OffPolicyActorCritic
from ..algorithm import Context
from ..backend.updater import Batch
from ..functional.bellman import WithTarget, actor_loss, bellman_targets, critic_loss
from .config import SACConfig
from .policy import SquashedPolicy

Networks = WithTarget[SquashedPolicy]


def sac_targets(networks: Networks, batch: Batch, settings: Batch) -> Tensor:
    policy = networks.online
    features = policy.input(batch["next_observations"])
    actions, log_probs = policy.sample(features, batch["next_normals"])
    values = networks.target.least_value(features, actions)
    return bellman_targets(batch, values - policy.log_temperature.exp() * log_probs, settings)


def sac_critic_loss(networks: Networks, batch: Batch, settings: Batch) -> Batch:
    return critic_loss(networks.online, batch, sac_targets(networks, batch, settings), settings)


def sac_actor_loss(policy: SquashedPolicy, batch: Batch, settings: Batch) -> Batch:
    features = policy.input(batch["observations"])
    actions, log_probs = policy.sample(features, batch["normals"])
    temperature, entropy = policy.log_temperature.detach().exp(), -log_probs.detach().mean()
    measured = actor_loss(partial(policy.least_value, features), actions, batch, settings)
    # This is 0, which keeps the temperature's loss out of the logged one, but has a gradient.
    shift = policy.log_temperature - policy.log_temperature.detach()
    temperature_loss = shift * (entropy - settings["target_entropy"])
    loss = measured["loss"] + temperature * log_probs.mean() + temperature_loss
    return {**measured, "loss": loss, "entropy": entropy, "temperature": temperature}


class SAC(OffPolicyActorCritic):
    Config = SACConfig
    config: SACConfig
    policy: SquashedPolicy

    def __init__(self, config: SACConfig, context: Context) -> None:
        super().__init__(config, context)
        policy, networks = self.policy, self.networks
        self.add_trainer(
            "critic",
            networks,
            policy.critics.parameters(),
            sac_critic_loss,
            config.lr,
            target=networks.target.critics,
        )
        self.add_trainer(
            "actor",
            policy,
            [*policy.pi.parameters(), *[policy.log_temperature] * config.learn_temperature],
            sac_actor_loss,
            config.actor_lr or config.lr,
            config.policy_delay,
        )

    @classmethod
    def make_policy(cls, config: SACConfig, spaces: Spaces) -> SquashedPolicy:
        return SquashedPolicy(config, spaces)

    def targets(self, batch: Batch, settings: Batch) -> Tensor:
        return sac_targets(self.networks, batch, settings)

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        shape = (count, self.policy.action_size)
        return {key: rng.standard_normal(shape, np.float32) for key in ("normals", "next_normals")}

    def settings(self) -> dict[str, float]:
        target = self.config.target_entropy
        target = -self.policy.action_size if target is None else target
        return {**super().settings(), "target_entropy": target}
