"""What the learners with an actor and critics share."""

from abc import abstractmethod

import torch
from torch import Tensor

from ...contracts import Metrics
from ..backend.updater import Batch
from ..component import Component
from ..components.demonstrations import Demonstrations
from ..components.penalties import ActionPenalty, WeightDecay
from ..components.value_disagreement import ValueDisagreement
from ..functional.bellman import squared_td_loss
from ..off_policy import OffPolicy
from .config import ActorCriticConfig
from .policy import ContinuousPolicy


class OffPolicyActorCritic(OffPolicy):
    """A subclass writes `targets`, and the actor's forward pass and loss."""

    config: ActorCriticConfig
    policy: ContinuousPolicy
    target: ContinuousPolicy

    @abstractmethod
    def actor_forward(self, batch: Batch) -> Batch:
        """At least the features, the actor's actions, and their `actor_values`."""

    @abstractmethod
    def actor_values(self, features: Tensor, actions: Tensor) -> Tensor:
        """What the actor maximises, [n]."""

    @abstractmethod
    def actor_loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        """Named means: "loss" is minimised, and all are logged."""

    def add_losses(self) -> None:
        """The critics' loss. A subclass adds the actor's."""
        critics, lr = self.policy.critics.parameters(), self.config.lr
        self.add_loss(
            "critic", self.critic_forward, self.critic_loss, critics, lr, target=self.target.critics
        )

    def q_values(self, features: Tensor, actions: Tensor) -> Tensor:
        return self.policy.values(features, actions)

    def critic_loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        td_errors = outputs["values"] - outputs["targets"]
        if self.policy.returns:  # The critics learn in standardised units.
            td_errors = td_errors * self.policy.returns.scale
        loss = squared_td_loss(td_errors, batch["weights"])
        return {"loss": loss, "value": outputs["values"].mean()}

    def update(self, batch: Batch, minibatches: Tensor, progress: float) -> Metrics:
        if self.config.normalize_returns:
            with torch.no_grad():
                targets = self.targets(batch).flatten()
            for each in (self.policy, self.target):
                each.update_returns(targets, self.context.comm, self.config.pop_art)
        return super().update(batch, minibatches, progress)

    def built_in_components(self) -> list[Component]:
        config = self.config
        components = [
            config.weight_decay and WeightDecay(config.weight_decay),
            config.action_penalty and ActionPenalty(config.action_penalty),
            config.demonstrations.file and Demonstrations(config.demonstrations),
            config.vds.members and ValueDisagreement(config.vds),
        ]
        return [each for each in components if isinstance(each, Component)]
