"""An algorithm of your own. From this folder: drillbook train algo.name=vanilla_pg:VanillaPG"""

from dataclasses import dataclass

from drillbook.algos.config import OnPolicyConfig
from drillbook.algos.on_policy import OnPolicy
from drillbook.contracts import NonNegative


@dataclass(frozen=True, kw_only=True)
class VanillaPGConfig(OnPolicyConfig):
    critic_weight: NonNegative = 0.5
    """The weight of the value loss."""


def loss(policy, batch, settings):
    distribution, values = policy.distribution_and_value(batch["observations"])
    gain = policy.head.log_prob(distribution, batch["actions"]) * batch["advantages"]
    errors = (values - batch["returns"]).square()
    return {"loss": (settings["critic_weight"] * errors - gain).mean()}


class VanillaPG(OnPolicy):
    Config = VanillaPGConfig

    def __init__(self, config, context):
        super().__init__(config, context)
        self.updater = self.make_updater(self.policy.parameters(), loss)

    def learn(self, batch, rows, progress):
        return self.run_epochs(batch, rows, progress, critic_weight=self.config.critic_weight)
