"""Behaviour cloning, TD3+BC and IQL."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from ...contracts import Array, Spaces
from ..backend.updater import Batch
from ..functional.bellman import bellman_targets
from ..functional.offline import advantage_weights, expectile_loss
from ..networks.fields import vector_size
from .config import BCConfig, IQLConfig, TD3BCConfig
from .core import Offline
from .policy import OfflinePolicy, make_offline_policy

# A loss's named means, and the forward pass that components' terms may read.
Terms = tuple[Batch, Batch]


class BC(Offline):
    """The actor takes the squared error to the logged actions, or their log-likelihood."""

    Config = BCConfig
    config: BCConfig

    @classmethod
    def make_policy(cls, config: BCConfig, spaces: Spaces) -> OfflinePolicy:
        return make_offline_policy(config, spaces)

    def add_losses(self) -> None:
        self.add_loss("actor", self.actor_loss, self.policy.pi.parameters())

    def actor_loss(self, batch: Batch) -> Terms:
        outputs = self.policy.outputs(batch["observations"])
        loss = self.policy.cloning_losses(outputs, batch["actions"]).mean()
        return {"loss": loss}, {"logits": outputs}


class OfflineWithCritics(Offline):
    """The critics take a squared TD error to r + γ `next_values`."""

    @abstractmethod
    def next_values(self, features: Tensor, batch: Batch) -> Tensor: ...

    def add_losses(self) -> None:
        critics = self.policy.critics.parameters()
        self.add_loss("critic", self.critic_loss, critics, target=self.target.critics)

    def critic_loss(self, batch: Batch) -> Terms:
        with torch.no_grad():
            next_values = self.next_values(self.policy.input(batch["next_observations"]), batch)
        targets = bellman_targets(batch["rewards"], batch["discounts"], next_values)
        features = self.policy.input(batch["observations"])
        values = self.policy.q_values(features, batch["actions"])
        loss = (values - targets).square().mean(1).sum()
        outputs = {"features": features, "values": values, "targets": targets}
        return {"loss": loss, "value": values.mean()}, outputs


class TD3BC(OfflineWithCritics):
    """Fujimoto and Gu, 2021, "A Minimalist Approach to Offline Reinforcement Learning"."""

    Config = TD3BCConfig
    config: TD3BCConfig

    @classmethod
    def make_policy(cls, config: TD3BCConfig, spaces: Spaces) -> OfflinePolicy:
        return make_offline_policy(config, spaces, config.critics)

    def add_losses(self) -> None:
        super().add_losses()
        actor, every = self.policy.pi.parameters(), self.config.policy_delay
        self.add_loss("actor", self.actor_loss, actor, every, target=self.target.pi)

    def noise_columns(self, rng: np.random.Generator, count: int) -> dict[str, Array]:
        normals = rng.standard_normal((count, vector_size(self.policy.action_space)), np.float32)
        bound = self.config.target_noise_clip
        return {"target_noise": (self.config.target_noise * normals).clip(-bound, bound)}

    def next_values(self, features: Tensor, batch: Batch) -> Tensor:
        """min Q′(s′, π′(s′) + noise)."""
        actions = self.target.head.mode(self.target.pi(features)) + batch["target_noise"]
        return self.target.least_value(features, actions.clamp(-1, 1))

    def actor_loss(self, batch: Batch) -> Terms:
        """−α Q(s, π(s)) / mean |Q| + (π(s) − a)²."""
        policy, features = self.policy, self.policy.input(batch["observations"])
        actions = policy.head.mode(outputs := policy.pi(features))
        values = policy.q_values(features, actions, critics=1)[0]
        cloning = policy.cloning_losses(outputs, batch["actions"]).mean()
        weight = self.config.alpha / (values.detach().abs().mean() + 1e-8)
        terms = {"loss": cloning - weight * values.mean(), "cloning_loss": cloning}
        return terms, {"features": features, "actions": actions, "values": values}


class IQL(OfflineWithCritics):
    """Kostrikov et al., 2022, "Offline Reinforcement Learning with Implicit Q-Learning"."""

    Config = IQLConfig
    config: IQLConfig

    @classmethod
    def make_policy(cls, config: IQLConfig, spaces: Spaces) -> OfflinePolicy:
        return make_offline_policy(config, spaces, config.critics, values=True)

    def add_losses(self) -> None:
        super().add_losses()
        self.add_loss("value", self.value_loss, self.policy.vf.parameters())
        self.add_loss("actor", self.actor_loss, self.policy.pi.parameters())

    def next_values(self, features: Tensor, batch: Batch) -> Tensor:
        values: Tensor = self.policy.vf(features).squeeze(1)
        return values

    def advantages(self, batch: Batch) -> Tensor:
        """min Q′(s, a) − V(s)."""
        features = self.policy.input(batch["observations"])
        values: Tensor = self.policy.vf(features).squeeze(1)
        return self.target.least_value(features, batch["actions"]) - values

    def value_loss(self, batch: Batch) -> Terms:
        return {"loss": expectile_loss(self.advantages(batch), self.config.expectile)}, {}

    def actor_loss(self, batch: Batch) -> Terms:
        config, outputs = self.config, self.policy.outputs(batch["observations"])
        with torch.no_grad():
            weights = advantage_weights(self.advantages(batch), config.beta, config.max_weight)
        losses = self.policy.cloning_losses(outputs, batch["actions"])
        terms = {"loss": (weights * losses).mean(), "cloning_loss": losses.mean()}
        return terms, {"logits": outputs, "weights": weights}
