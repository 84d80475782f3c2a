"""Limits on sizes, far above any in use, so that a slip of the finger is refused at once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, TypeAlias

from annotated_types import Ge, Le

from ..contracts import ConfigError

Width: TypeAlias = Annotated[int, Ge(1), Le(16_384)]
Networks: TypeAlias = Annotated[int, Ge(1), Le(100)]
# Passes over a batch, or steps that a target looks ahead.
Repeats: TypeAlias = Annotated[int, Ge(1), Le(10_000)]
# The samples of one gradient step, or the candidates of one choice.
Samples: TypeAlias = Annotated[int, Ge(1), Le(1_000_000)]

_MOST_LAYERS = 1024
_MOST_WEIGHTS = 300_000_000


def check_widths(widths: Sequence[int], key: str, copies: int = 1) -> None:
    """Refuse an MLP that is too large, counting all of its `copies`."""
    if len(widths) > _MOST_LAYERS:
        raise ConfigError(f"it has {len(widths):,} layers, and the limit is {_MOST_LAYERS:,}.", key)
    if (weights := copies * sum(a * b for a, b in pairwise(widths))) > _MOST_WEIGHTS:
        raise ConfigError(
            f"such layers would have {weights:,} weights, and the limit is {_MOST_WEIGHTS:,}.", key
        )
