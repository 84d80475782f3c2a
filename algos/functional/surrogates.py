"""PPO's objectives (Schulman et al., 2017). All tensors are [n], but for the clip range."""

import torch
from torch import Tensor


def clipped_surrogate(ratio: Tensor, advantages: Tensor, clip_range: Tensor) -> Tensor:
    """min(r·A, clip(r, 1 − ε, 1 + ε)·A), for the probability ratio r = π(a|s) / π_old(a|s)."""
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    return torch.minimum(ratio * advantages, clipped * advantages)


def clipped_value_loss(
    values: Tensor, old_values: Tensor, returns: Tensor, clip_range: Tensor
) -> Tensor:
    """max((V − R)², (clip(V, V_old − ε, V_old + ε) − R)²)."""
    clipped = values.clamp(old_values - clip_range, old_values + clip_range)
    return torch.maximum((values - returns).square(), (clipped - returns).square())


def approximate_kl(ratio: Tensor, log_ratio: Tensor) -> Tensor:
    """r − 1 − log r: an estimate of KL(π_old ‖ π) that is unbiased and never negative."""
    return ratio - 1 - log_ratio
