"""The mathematics of IQL (Kostrikov et al., 2022)."""

import math

from torch import Tensor


def expectile_loss(errors: Tensor, expectile: float) -> Tensor:
    """mean(|τ − 1(u < 0)| u²), for errors u = target − value, which is least at the τ-expectile."""
    weights = expectile + (1 - 2 * expectile) * (errors < 0).float()
    return (weights * errors.square()).mean()


def advantage_weights(advantages: Tensor, beta: float, most: float) -> Tensor:
    """min(exp(β A), most), with A in units of its root mean square, so free of the rewards'."""
    size = advantages.square().mean().sqrt() + 1e-12
    return (beta * advantages / size).clamp(max=math.log(most)).exp()
