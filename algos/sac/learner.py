"""SAC (Haarnoja et al., 2018, "Soft Actor-Critic Algorithms and Applications")."""

import numpy as np
from torch import Tensor

from ...contracts import Array, Spaces
from ..actor_critic.learner import OffPolicyActorCritic
from ..backend.updater import Batch
from ..functional.bellman import bellman_targets, temperature_loss
from .config import SACConfig
from .policy import SquashedPolicy


class SAC(OffPolicyActorCritic):
    """The critics take a squared TD error to `targets`, and the actor maximises Q − α log π."""

    Config = SACConfig
    config: SACConfig
    policy: SquashedPolicy

    @classmethod
    def make_policy(cls, config: SACConfig, spaces: Spaces) -> SquashedPolicy:
        return SquashedPolicy(config, spaces, cls.critic_outputs(config))

    def add_losses(self) -> None:
        super().add_losses()
        config, policy = self.config, self.policy
        self.add_loss(
            "actor",
            self.actor_forward,
            self.actor_loss,
            [*policy.pi.parameters(), policy.log_temperature],
            config.actor_lr or config.lr,
            every=config.policy_delay,
        )

    @property
    def temperature(self) -> Tensor:
        """α, with no gradient."""
        return self.policy.log_temperature.detach().exp()

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        shape = (count, self.policy.action_size)
        return {key: rng.standard_normal(shape, np.float32) for key in ("normals", "next_normals")}

    def targets(self, batch: Batch) -> Tensor:
        """r + γ (min Q′(s′, a′) − α log π(a′ | s′)), with a′ from the present actor."""
        features = self.policy.input(batch["next_observations"])
        actions, log_probs = self.policy.sample(features, batch["next_normals"])
        soft_values = self.target.least_value(features, actions) - self.temperature * log_probs
        return bellman_targets(batch["rewards"], batch["discounts"], soft_values)

    def actor_values(self, features: Tensor, actions: Tensor) -> Tensor:
        return self.policy.least_value(features, actions)

    def actor_forward(self, batch: Batch) -> Batch:
        features = self.policy.input(batch["observations"])
        actions, log_probs = self.policy.sample(features, batch["normals"])
        values = self.actor_values(features, actions)
        return {"features": features, "actions": actions, "log_probs": log_probs, "values": values}

    def actor_loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        """It also moves the temperature, so that the entropy meets its target."""
        entropy, target = -outputs["log_probs"].mean(), self.config.target_entropy
        if target is None:
            target = self.config.entropy_per_action * self.policy.action_size
        loss = -outputs["values"].mean() - self.temperature * entropy
        loss = loss + temperature_loss(self.policy.log_temperature, entropy, target)
        return {"loss": loss, "entropy": entropy, "temperature": self.temperature}
