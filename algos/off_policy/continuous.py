"""What the learners with an actor and critics share."""

from abc import abstractmethod

import torch
from torch import Tensor

from ...contracts import Metrics
from ..updates.updater import Batch
from .config import ContinuousConfig
from .learner import OffPolicy
from .policies import ContinuousPolicy


class Continuous(OffPolicy):
    config: ContinuousConfig
    policy: ContinuousPolicy

    @abstractmethod
    def targets(self, batch: Batch, settings: Batch) -> Tensor:
        """What the critics learn."""

    def errors(self, batch: Batch, settings: Batch) -> Tensor:
        values = self.policy.values(self.policy.input(batch["observations"]), batch["actions"])
        return (values - self.targets(batch, settings)).abs().mean(0)

    def settings(self) -> dict[str, float]:
        optional = {key: getattr(self.config, key) for key in ("weight_decay", "action_penalty")}
        return super().settings() | {key: value for key, value in optional.items() if value}

    def descend(self, data: Batch, progress: float) -> Metrics:
        if self.config.normalize_returns:
            with torch.no_grad():
                targets = self.targets(data, self.setting_tensors())
            for each in (self.policy, self.networks.target):
                each.update_returns(targets, self.context.comm, self.config.pop_art)
        return super().descend(data, progress)
