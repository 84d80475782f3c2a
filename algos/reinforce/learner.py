"""REINFORCE (Williams, 1992, "Simple Statistical Gradient-Following Algorithms")."""

from torch import Tensor

from ...contracts import Metrics
from ..a2c.learner import actor_critic_loss
from ..algorithm import Context
from ..backend.updater import Batch
from ..data.collector import Collector
from ..data.rollout import Rollout
from ..on_policy import OnPolicy
from .config import REINFORCEConfig


class REINFORCE(OnPolicy):
    """Without a baseline every value is 0, so the advantages are the returns."""

    Config = REINFORCEConfig
    config: REINFORCEConfig

    def __init__(self, config: REINFORCEConfig, context: Context) -> None:
        super().__init__(config, context)
        parameters = self.policy.parameters()
        self.updater = self.make_updater(parameters, actor_critic_loss, config.max_grad_norm)
        # Each batch has a size of its own, and one so large that its arithmetic takes the time.
        self.updater.compiles_gradient = False

    def collect(self, collector: Collector) -> Rollout:
        length = self.config.batch_size // self.context.num_envs
        return collector.collect(self.policy, length, overtime=self.config.max_overtime)

    def sample_counts(self, rows: Tensor) -> tuple[int, int]:
        return len(rows), self.pooled_count(rows)

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        config = self.config
        settings = {
            "value_coef": config.value_coef * config.baseline,
            "entropy_coef": config.entropy_coef,
        }
        return self.run_epochs(batch, rows, progress, **settings)
