"""An auxiliary loss: the critic's features also predict each step's reward. From this folder:

drillbook train env=pendulum 'algo.components=[reward_prediction:RewardPrediction]'
"""

from torch import nn

import drillbook
from drillbook.algos.config import OnPolicyConfig
from drillbook.contracts import NonNegative


class RewardPrediction(drillbook.Component):
    joins = "critic"

    def __init__(self, weight: NonNegative = 0.1):
        self.weight = weight

    def check(self, config, spaces):
        if not isinstance(config, OnPolicyConfig):
            raise drillbook.ConfigError("it needs an on-policy learner.", "algo.components")

    def setup(self, learner, envs):
        self.head = nn.Linear(learner.policy.value_feature_size, 1)

    def loss(self, outputs, batch, settings):
        predictions = self.head(outputs["value_features"]).squeeze(-1)
        errors = (predictions - batch["rewards"]).square()
        return {"loss": self.weight * errors, "reward_error": errors}
