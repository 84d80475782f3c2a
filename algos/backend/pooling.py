"""Where ranks outnumber the cores, one rank for each core takes the others' minibatches too.

An eager gradient of a few images is nearly all fixed costs, and so are its sum and its step.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from ...contracts import Array, Communicator, T
from .transfer import sum_over_ranks

_FEW_ROWS = 64  # Of a rank's minibatch. With more, moving the batch would cost what it saves.


@runtime_checkable
class CoreSharing(Communicator, Protocol):
    # Whether there are more ranks than cores. Then the first ones, one for each core, are leaders.
    shares_cores: bool

    def gather_at_leader(self, value: T) -> list[T]:
        """On a leader, its own value and those of its share of the others. Elsewhere, nothing."""

    def sum_over_leaders(self, values: Array) -> None: ...


def is_worth_pooling(comm: CoreSharing, minibatches: Tensor) -> bool:
    return bool(comm.sum(np.array([minibatches.shape[1]]))[0] <= _FEW_ROWS * comm.size)


def pool(
    comm: CoreSharing, data: dict[str, Tensor], minibatches: Tensor, share: float
) -> tuple[dict[str, Tensor], Tensor, float] | None:
    """On a leader, the data of its ranks with their minibatches side by side, and their share."""
    own = {name: column.numpy() for name, column in data.items()}
    if not (parts := comm.gather_at_leader((own, minibatches.numpy(), share))):
        return None
    batches, indices, shares = zip(*parts, strict=True)
    starts = np.cumsum([0, *(len(next(iter(each.values()))) for each in batches)])
    rows = np.hstack([each + start for each, start in zip(indices, starts, strict=False)])
    return _joined(batches), torch.from_numpy(rows), sum(shares)


def by_leaders(
    comm: CoreSharing,
    data: dict[str, Tensor],
    compute: Callable[[dict[str, Tensor], Callable[[Tensor], Tensor]], Tensor],
    like: Tensor,
) -> Tensor:
    """On every rank, what the leaders make of their ranks' data and of a sum among themselves."""

    def summing(tensor: Tensor) -> Tensor:
        comm.sum_over_leaders(tensor.numpy())
        return tensor

    batches = comm.gather_at_leader({name: column.numpy() for name, column in data.items()})
    result = compute(_joined(batches), summing) if batches else torch.empty_like(like)
    copy_from_first_rank([result], comm)
    return result


def _joined(batches: Sequence[dict[str, Array]]) -> dict[str, Tensor]:
    return {k: torch.from_numpy(np.concatenate([each[k] for each in batches])) for k in batches[0]}


def copy_from_first_rank(tensors: list[Tensor], comm: Communicator) -> None:
    """As a sum, in which ranks sleep while they wait."""
    for tensor in tensors:
        sum_over_ranks(tensor.zero_() if comm.rank else tensor, comm)
