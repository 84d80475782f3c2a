"""A2C, the synchronous form of Mnih et al., 2016, "Asynchronous Methods for Deep RL"."""

from ..algorithm import Context
from ..backend.optimizers import RMSprop
from ..backend.updater import Batch
from ..component import Component
from ..components.prediction import Prediction
from ..on_policy import OnPolicy
from .config import A2CConfig, PolicyGradientConfig


class PolicyGradient(OnPolicy):
    """The loss of A2C, ACKTR and REINFORCE: −log π(a|s)·A, the value loss and an entropy bonus."""

    config: PolicyGradientConfig

    def settings(self, progress: float) -> dict[str, float]:
        return {"value_coef": self.config.value_coef, "entropy_coef": self.entropy_weight(progress)}

    def loss(self, outputs: Batch, batch: Batch, settings: Batch) -> Batch:
        head, distribution = self.policy.head, outputs["distribution"]
        policy_loss = -head.log_prob(distribution, batch["actions"]) * batch["advantages"]
        value_loss = (outputs["values"] - batch["returns"]).square()
        entropy = head.entropy(distribution)
        loss = policy_loss + settings["value_coef"] * value_loss
        return {
            "loss": loss - settings["entropy_coef"] * entropy,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
        }


class A2C(PolicyGradient):
    Config = A2CConfig
    config: A2CConfig

    def __init__(self, config: A2CConfig, context: Context) -> None:
        super().__init__(config, context)
        optimizer = RMSprop(eps=config.adam_eps) if config.optimizer == "rmsprop" else None
        parameters = self.policy.parameters()
        self.updater = self.make_updater(parameters, None, config.max_grad_norm, optimizer)

    def built_in_components(self) -> list[Component]:
        coef, stops_gradient = self.config.prediction_coef, self.config.prediction_stop_gradient
        return [
            *super().built_in_components(),
            *([Prediction(coef, stops_gradient)] if coef else []),
        ]
