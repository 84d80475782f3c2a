"""A2C, the synchronous form of Mnih et al., 2016, "Asynchronous Methods for Deep RL"."""

from collections.abc import Mapping

from torch import Tensor

from ...contracts import Array, Metrics, Spaces
from ..algorithm import Context
from ..backend.optimizers import RMSprop
from ..backend.updater import Batch
from ..components.prediction import PredictingActorCritic
from ..config import OnPolicyConfig
from ..data.rollout import Rollout
from ..functional.padding import counted, counted_means
from ..networks.actor_critic import ActorCritic
from ..on_policy import OnPolicy
from .config import A2CConfig


def actor_critic_loss(policy: ActorCritic, batch: Batch, settings: Batch) -> Batch:
    distribution, values = policy.distribution_and_value(batch["observations"], batch.get("memory"))
    log_probs = policy.head.log_prob(distribution, batch["actions"])
    policy_loss = -log_probs * batch["advantages"]
    value_loss = (values - batch["returns"]).square()
    entropy = policy.head.entropy(distribution)
    loss = policy_loss + settings["value_coef"] * value_loss - settings["entropy_coef"] * entropy
    terms = {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
    return counted_means(terms, batch)


def predicting_loss(policy: PredictingActorCritic, batch: Batch, settings: Batch) -> Batch:
    metrics = actor_critic_loss(policy, batch, settings)
    errors = policy.prediction_errors(batch["observations"], batch["next_observations"])
    prediction_loss = counted(errors * batch["goes_on"], batch).mean()
    loss = metrics["loss"] + settings["prediction_coef"] * prediction_loss
    return metrics | {"loss": loss, "prediction_loss": prediction_loss}


class A2C(OnPolicy):
    Config = A2CConfig
    config: A2CConfig

    def __init__(self, config: A2CConfig, context: Context) -> None:
        super().__init__(config, context)
        self.updater = self.make_updater(
            self.policy.parameters(),
            predicting_loss if config.prediction_coef else actor_critic_loss,
            config.max_grad_norm,
            RMSprop(eps=config.adam_eps) if config.optimizer == "rmsprop" else None,
        )

    @classmethod
    def make_policy(cls, config: OnPolicyConfig, spaces: Spaces) -> ActorCritic:
        if isinstance(config, A2CConfig) and config.prediction_coef:
            return PredictingActorCritic(config, spaces)
        return ActorCritic(config, spaces)

    def further_columns(self, rollout: Rollout) -> Mapping[str, Array]:
        if not self.config.prediction_coef:
            return {}
        return {"next_observations": rollout.observations[1:], "goes_on": rollout.goes_on()}

    def learn(self, batch: Batch, rows: Tensor, progress: float) -> Metrics:
        names = ("value_coef", "entropy_coef", "prediction_coef")
        return self.run_epochs(batch, rows, progress, **{k: getattr(self.config, k) for k in names})
