"""PPO's objective, for one agent and for a team."""

import torch
from torch import Tensor

from ..backend.updater import Batch
from ..functional.padding import counted_means
from ..multi_agent.teaching import taught_losses
from ..multi_agent.team import Team
from ..networks.actor_critic import ActorCritic
from ..networks.heads import Head


def ppo_loss(policy: ActorCritic, batch: Batch, settings: Batch) -> Batch:
    outputs = policy.distribution_and_value(batch["observations"], batch.get("memory"))
    return counted_means(ppo_terms(policy.head, *outputs, batch, settings), batch)


def team_loss(team: Team, batch: Batch, settings: Batch) -> Batch:
    outputs = team.outputs(batch["observations"], batch.get("memory"))
    terms = ppo_terms(team.head, outputs["distribution"], outputs["values"], batch, settings)
    taught = taught_losses(team, outputs["logits"], batch, settings)
    loss = terms["loss"] * (1 - settings.get("cloning_coef", 0))
    for name, each in taught.items():
        loss = loss + settings[name.replace("_loss", "_coef")] * each
    return counted_means(terms | taught | {"loss": loss}, batch)


def ppo_terms(
    head: Head, distribution: Tensor, values: Tensor, batch: Batch, settings: Batch
) -> Batch:
    """Each sample's loss, and its share in the metrics."""
    log_ratio = head.log_prob(distribution, batch["actions"]) - batch["log_probs"]
    ratio, advantages, clip = log_ratio.exp(), batch["advantages"], settings["clip"]
    clipped = ratio.clamp(1 - clip, 1 + clip)
    policy_loss = -torch.minimum(ratio * advantages, clipped * advantages)

    value_loss = (values - batch["returns"]).square()
    if "values" in batch:
        old, reach = batch["values"], settings["value_clip"]
        held = values.clamp(old - reach, old + reach)
        value_loss = value_loss.maximum((held - batch["returns"]).square())

    entropy = head.entropy(distribution)
    loss = policy_loss + settings["value_coef"] * value_loss - settings["entropy_coef"] * entropy
    is_exact = "distribution" in batch
    return {
        "loss": loss,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy,
        "kl": head.kl(batch["distribution"], distribution) if is_exact else ratio - 1 - log_ratio,
        "clip_fraction": (ratio != clipped).float(),
    }
