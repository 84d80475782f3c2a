"""Returns and advantages, as pure functions of arrays whose first axis is time."""

import numpy as np

from ...contracts import Array, Communicator


def discounted_sums(terms: Array, decays: Array) -> Array:
    """y[t] = terms[t] + decays[t] · y[t + 1], with y = 0 after the end.

    Each pass doubles how far ahead the sums reach, so there is no loop over time.
    """
    sums, decays = terms.astype(float), decays.astype(float)
    span = 1
    while span < len(sums):
        sums[:-span] += decays[:-span] * sums[span:]
        decays[:-span] *= decays[span:]
        span *= 2
    return sums


def generalized_advantages(
    rewards: Array,
    values: Array,
    next_values: Array,
    terminated: Array,
    truncated: Array,
    gamma: float,
    gae_lambda: float,
) -> Array:
    """GAE (Schulman et al., 2016): Aₜ = Σₖ (γλ)ᵏ δₜ₊ₖ, with the TD error δ = r + γV(s′) − V(s).

    All arrays are [time, lane]. A time limit ends the sum like a terminal state, but its
    `next_values` still count.
    """
    td_errors = rewards + gamma * np.where(terminated, 0, next_values) - values
    return discounted_sums(td_errors, gamma * gae_lambda * ~(terminated | truncated))


def explained_variance(errors: Array, returns: Array, comm: Communicator) -> float:
    moments = np.array([[len(x), x.sum(), x.dot(x)] for x in (errors, returns)])
    counts, sums, squares = comm.sum(moments).T
    unexplained, total = squares - sums**2 / np.maximum(counts, 1)
    return float(1 - unexplained / total) if total > 1e-12 else 0.0
