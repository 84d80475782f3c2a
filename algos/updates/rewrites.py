"""Equal forms of some operations, from which the compiler makes quicker loops.

The compiler works a value out anew wherever it is used, unless it stands in a `stack`.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_NARROW = 6


def _rational_tanh(x: Tensor) -> Tensor:
    """A minimax fit, within 5e-7 of tanh everywhere. It fuses, where the library's is a call."""
    x = x.clamp(-7.9, 7.9)
    s = x * x
    above = 1 + s * (0.134528669 + s * (3.58165311e-3 + s * (2.20671091e-5 + s * 1.54898768e-8)))
    below = 1 + s * (0.467861967 + s * (2.62023758e-2 + s * (3.42800051e-4 + s * 8.62381562e-7)))
    return x * above / below


def _product(left: Tensor, right: Tensor) -> Any:
    """A matrix library is slow where one side is only a few numbers long. Plain sums fuse."""
    (rows, depth), columns = left.shape, right.shape[1]
    if depth <= _NARROW:
        return (left[:, :, None] * _by_rows(right)).sum(1)
    if columns <= _NARROW:
        return torch.stack([(left * column).sum(1) for column in _by_rows(right.T)]).T
    if rows <= _NARROW:
        return torch.stack([(row[:, None] * right).sum(0) for row in _by_rows(left)])
    return NotImplemented


def _by_rows(matrix: Tensor) -> Tensor:
    """Loops are vectorised only over numbers that lie side by side."""
    return matrix if matrix.is_contiguous() else torch.stack(matrix.unbind())


def _affine(bias: Tensor, left: Tensor, right: Tensor, **scales: float) -> Any:
    """The library would copy the bias into place first. This way it joins the next loop."""
    return NotImplemented if scales else bias + left.mm(right)


REWRITES: dict[Any, Callable[..., Any]] = {
    torch.ops.aten.tanh.default: _rational_tanh,
    torch.ops.aten.mm.default: _product,
    torch.ops.aten.addmm.default: _affine,
}
