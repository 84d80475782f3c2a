"""TQC (Kuznetsov et al., 2020): SAC with truncated quantile critics. From this folder:

drillbook train algo.name=tqc:TQC env=pendulum
"""

from dataclasses import dataclass

import torch

from drillbook.algos import SAC, SACConfig
from drillbook.contracts import ConfigError, Count, CountOrZero


@dataclass(frozen=True, kw_only=True)
class TQCConfig(SACConfig):
    quantiles: Count = 25
    """The quantiles of the return that each critic predicts."""
    dropped: CountOrZero = 2
    """How many of the greatest target quantiles are dropped, for each critic."""

    def __post_init__(self):
        super().__post_init__()
        if self.dropped >= self.quantiles:
            raise ConfigError("it leaves no quantile. Lower it.", "algo.dropped")


def quantile_huber_loss(quantiles, targets):
    """[critics, n], from quantiles of [critics, n, q] and samples of the target of [n, k]."""
    count = quantiles.shape[2]
    levels = (torch.arange(count, device=quantiles.device)[:, None] + 0.5) / count
    td_errors = targets[:, None, :] - quantiles[..., None]
    clipped = td_errors.abs().clamp(max=1)
    huber = clipped * (td_errors.abs() - clipped / 2)
    return (torch.where(td_errors < 0, 1 - levels, levels) * huber).mean((2, 3))


class TQC(SAC):
    Config = TQCConfig

    @classmethod
    def critic_outputs(cls, config):
        return config.quantiles

    def targets(self, batch):
        """[n, k]: the pooled quantiles of the target critics, without the greatest."""
        features = self.policy.input(batch["next_observations"])
        actions, log_probs = self.policy.sample(features, batch["next_normals"])
        pooled = self.target.values(features, actions).transpose(0, 1).flatten(1)
        kept = self.config.critics * (self.config.quantiles - self.config.dropped)
        soft_values = pooled.sort(1).values[:, :kept] - self.temperature * log_probs[:, None]
        return batch["rewards"][:, None] + batch["discounts"][:, None] * soft_values

    def critic_loss(self, outputs, batch, settings):
        losses = quantile_huber_loss(outputs["values"], outputs["targets"])
        return {"loss": (losses * batch["weights"]).mean(), "value": outputs["values"].mean()}

    def actor_values(self, features, actions):
        return self.policy.values(features, actions).mean((0, 2))

    def td_errors(self, outputs):
        """Only prioritised replay asks for these."""
        return (outputs["values"].mean((0, 2)) - outputs["targets"].mean(1)).abs()
