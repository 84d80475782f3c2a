"""Bellman targets, and the losses by which values approach them."""

import numpy as np
from torch import Tensor

from ...contracts import Array


def n_step_returns(
    rewards: Array, terminated: Array, stored: Array, gamma: float
) -> tuple[Array, Array, Array]:
    """Σ_k γᵏ r_k, the discount γᵐ on the value after it, and the number m of its steps, each [n].

    The arguments are [n, steps]. A sum ends at a termination, and where steps are not `stored`.
    A time limit is no end to the task, so only a termination makes the discount 0.
    """
    counted = stored & (terminated.cumsum(axis=1) == terminated)
    lengths = counted.sum(axis=1)
    powers = gamma ** np.arange(rewards.shape[1] + 1, dtype=np.float32)
    discounts = powers[lengths] * ~(terminated & counted).any(axis=1)
    return (rewards * counted) @ powers[:-1], discounts, lengths


def bellman_targets(
    rewards: Tensor,
    discounts: Tensor,
    next_values: Tensor,
    bounds: tuple[float, float] | None = None,
) -> Tensor:
    """y = r + γ Q(s′, a′), clipped to `bounds` and with no gradient. All are [n]."""
    targets = rewards + discounts * next_values.detach()
    return targets.clamp(*bounds) if bounds else targets


def squared_td_loss(td_errors: Tensor, weights: Tensor) -> Tensor:
    """Σ_critics mean(w δ²), for TD errors δ of [critics, n] and importance weights w of [n]."""
    return (td_errors.square() * weights).mean(-1).sum()


def huber_td_loss(td_errors: Tensor, weights: Tensor, threshold: float | None) -> Tensor:
    """mean(w δ²/2), which grows linearly in |δ| beyond `threshold` (Huber, 1964). Both are [n]."""
    sizes = td_errors.abs()
    clipped = sizes.clamp(max=threshold) if threshold else sizes
    return (clipped * (sizes - clipped / 2) * weights).mean()


def temperature_loss(log_temperature: Tensor, entropy: Tensor, target_entropy: float) -> Tensor:
    """It has the gradient of SAC's log α (H − H̄), and the value 0, so that it shows in no log."""
    return (log_temperature - log_temperature.detach()) * (entropy.detach() - target_entropy)


def cloning_loss(actions: Tensor, demonstrated_actions: Tensor, weights: Tensor) -> Tensor:
    """mean(w ‖π(s) − a‖²) (Nair et al., 2018), for actions of [n, size] and weights w of [n]."""
    return (weights * (actions - demonstrated_actions).square().sum(1)).mean()
