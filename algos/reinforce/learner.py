"""REINFORCE (Williams, 1992, "Simple Statistical Gradient-Following Algorithms")."""

from torch import Tensor

from ..a2c.learner import PolicyGradient
from ..algorithm import Context
from ..data.collector import Collector
from ..data.rollout import Rollout
from .config import REINFORCEConfig


class REINFORCE(PolicyGradient):
    """Without a baseline every value is 0, so the advantages are the returns."""

    Config = REINFORCEConfig
    config: REINFORCEConfig

    def __init__(self, config: REINFORCEConfig, context: Context) -> None:
        super().__init__(config, context)
        parameters = self.policy.parameters()
        self.updater = self.make_updater(parameters, None, config.max_grad_norm)
        # Each batch has a size of its own, and one so large that its arithmetic takes the time.
        self.updater.compiles_gradient = False

    def collect(self, collector: Collector) -> Rollout:
        length = self.config.batch_size // self.context.num_envs
        explorer = self.holding.applied_to(self.policy)
        return collector.collect(explorer, length, finishing_steps=self.config.max_overtime)

    def sample_counts(self, rows: Tensor) -> tuple[int, int]:
        return len(rows), self.pooled_count(rows)

    def settings(self, progress: float) -> dict[str, float]:
        value_coef = self.config.value_coef * self.config.baseline
        return super().settings(progress) | {"value_coef": value_coef}
