"""What the off-policy losses share. An optional term is there when its key is."""

import copy
from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from ..actor_critic.policy import ContinuousPolicy
from ..backend.updater import Batch
from ..q_learning.policy import ReplayPolicy

P = TypeVar("P", bound=ReplayPolicy)


class WithTarget(nn.Module, Generic[P]):
    """A policy and its slowly following copy. Both take the features of the policy's `input`."""

    def __init__(self, online: P) -> None:
        super().__init__()
        self.online = online
        self.target: P = copy.deepcopy(online)
        self.target.requires_grad_(False)


def bellman_targets(batch: Batch, next_values: Tensor, settings: Batch) -> Tensor:
    targets = batch["rewards"] + batch["discounts"] * next_values.detach()
    if "least_return" in settings:
        return targets.clamp(settings["least_return"], settings["greatest_return"])
    return targets


def weighted_mean(losses: Tensor, batch: Batch) -> Tensor:
    """Over the samples, with prioritised replay's importance weights."""
    return (losses * batch["weights"] if "weights" in batch else losses).mean(-1)


def critic_loss(policy: ContinuousPolicy, batch: Batch, targets: Tensor, settings: Batch) -> Batch:
    values = policy.values(policy.input(batch["observations"]), batch["actions"])
    errors = (values - targets) * policy.returns.scale if policy.returns else values - targets
    loss = weighted_mean(errors.square(), batch).sum()
    if "weight_decay" in settings:
        squares = [each.square().sum() for each in policy.critics.parameters() if each.ndim > 1]
        loss = loss + settings["weight_decay"] * torch.stack(squares).sum() / 2
    return {"loss": loss, "value": values.mean()}


def actor_loss(
    value_of: Callable[[Tensor], Tensor], actions: Tensor, batch: Batch, settings: Batch
) -> Batch:
    """`actions` are the actor's for the batch's observations, and `value_of` judges such."""
    values = value_of(actions)
    loss = -values.mean()
    if "action_penalty" in settings:
        loss = loss + settings["action_penalty"] * actions.square().mean()
    if "demonstrated" not in batch:
        return {"loss": loss}
    # It is 0 for the learner's own samples, and such that a mean is one over the others.
    cloned = batch["demonstrated"]
    if "q_filter" in settings:
        cloned = cloned * (value_of(batch["actions"]) > values)
    distance = (cloned * (actions - batch["actions"]).square().sum(1)).mean()
    loss = loss + settings["cloning_weight"] * distance
    return {"loss": loss, "cloning_loss": distance, "cloned_share": cloned.mean()}
