"""Padding is a row that is no transition, such as an autoreset step or an absent agent.

Feed-forward learners never draw such rows. A sequence has to keep them, so its batch has
"padding_weights": 0 for padding, and for the other rows as much above 1 as makes up for it.
"""

from torch import Tensor


def weighted(terms: Tensor, weights: Tensor | None) -> Tensor:
    """Terms of [..., n], weighted so that their mean is that of the real samples."""
    return terms if weights is None or not terms.ndim else terms * weights


def weighted_means(terms: dict[str, Tensor], weights: Tensor | None) -> dict[str, Tensor]:
    return {name: weighted(each, weights).mean() for name, each in terms.items()}
