"""DQN (Mnih et al., 2015, "Human-level control through deep reinforcement learning")."""

from functools import partial

import torch
from torch import Tensor

from ...contracts import Spaces
from ..algorithm import Context
from ..backend.updater import Batch
from ..functional.bellman import WithTarget, bellman_targets, weighted_mean
from ..off_policy import OffPolicy
from .config import DQNConfig
from .policy import GreedyPolicy

Networks = WithTarget[GreedyPolicy]


def values_and_targets(
    networks: Networks, batch: Batch, settings: Batch, double: bool
) -> tuple[Tensor, Tensor]:
    policy = networks.online
    with torch.no_grad():
        features = policy.input(batch["next_observations"])
        next_values = networks.target.values(features)
        best = (policy.values(features) if double else next_values).argmax(1)
    values = policy.values(policy.input(batch["observations"]))
    targets = bellman_targets(batch, _of_actions(next_values, best), settings)
    return _of_actions(values, batch["actions"]), targets


def dqn_loss(networks: Networks, batch: Batch, settings: Batch, double: bool) -> Batch:
    values, targets = values_and_targets(networks, batch, settings, double)
    errors = (values - targets).abs()
    squared = errors.clamp(max=settings["huber"]) if "huber" in settings else errors
    loss = weighted_mean(squared * (errors - squared / 2), batch)
    return {"loss": loss, "value": values.mean()}


def _of_actions(values: Tensor, actions: Tensor) -> Tensor:
    # A mask rather than `gather`, whose gradient is a scatter that does not fuse.
    return (values * (actions[:, None] == torch.arange(values.shape[1], device=values.device))).sum(
        1
    )


class DQN(OffPolicy):
    Config = DQNConfig
    config: DQNConfig
    policy: GreedyPolicy

    def __init__(self, config: DQNConfig, context: Context) -> None:
        super().__init__(config, context)
        loss, networks = partial(dqn_loss, double=config.double), self.networks
        parameters = self.policy.parameters()
        self.add_trainer("critic", networks, parameters, loss, config.lr, target=networks.target)

    @classmethod
    def make_policy(cls, config: DQNConfig, spaces: Spaces) -> GreedyPolicy:
        return GreedyPolicy(config, spaces)

    def errors(self, batch: Batch, settings: Batch) -> Tensor:
        values, targets = values_and_targets(self.networks, batch, settings, self.config.double)
        return values - targets

    def settings(self) -> dict[str, float]:
        return super().settings() | ({"huber": self.config.huber} if self.config.huber else {})
