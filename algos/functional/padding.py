"""Padding is a row that is no transition, such as a batched env's reset step or an absent agent.

Learners without memory never draw such rows. A sequence has to keep them, so its batch has the
column `counts`: 0 for padding, and for the other rows as much above 1 as makes up for it.
"""

from torch import Tensor

from ..backend.updater import Batch


def counted(terms: Tensor, batch: Batch) -> Tensor:
    """A term for each sample, weighted so that their mean is that of the real samples."""
    return terms * batch["counts"] if "counts" in batch else terms


def counted_means(terms: Batch, batch: Batch) -> Batch:
    """What an on-policy loss returns, from its terms for each sample."""
    return {name: counted(each, batch).mean() for name, each in terms.items()}
