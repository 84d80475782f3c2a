"""Learning curves, and how those of several seeds become one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .statistics import Floats, interquartile_means

GRID_POINTS = 200


@dataclass(frozen=True)
class Curve:
    x: Floats
    y: Floats

    @classmethod
    def through(cls, x: ArrayLike, y: ArrayLike) -> Self:
        """The curve through those points whose coordinates are both finite."""
        points = np.array([x, y], dtype=float)
        return cls(*points[:, np.isfinite(points).all(axis=0)])

    def __len__(self) -> int:
        return len(self.x)

    def dropping_to(self, y: float, beside: Sequence["Curve"]) -> "Curve":
        """This curve, and then `y` for as far as any of the others goes."""
        ends = np.array([curve.x[[0, -1]] for curve in beside if len(curve)])
        start = np.nextafter(self.x[-1], np.inf) if len(self) else ends.min()
        if start > ends.max():
            return self
        return Curve(np.append(self.x, [start, ends.max()]), np.append(self.y, [y, y]))


@dataclass(frozen=True)
class Band:
    """The interquartile mean of several curves. Its interval is NaN where too few reach."""

    x: Floats
    centre: Floats
    low: Floats
    high: Floats
    seeds: Floats  # A row for each curve, with NaN where it does not reach.

    @property
    def has_every_seed(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.seeds).all(axis=0))


def pool(curves: Sequence[Curve]) -> Band:
    """Interpolate onto one grid. No curve is extended past its end, or cut to the shortest."""
    ends = np.array([curve.x[[0, -1]] for curve in curves])
    grid = np.union1d(np.linspace(ends.min(), ends.max(), GRID_POINTS), ends)
    table = np.array([np.interp(grid, c.x, c.y, left=np.nan, right=np.nan) for c in curves])
    centre, low, high = interquartile_means(table)
    return Band(grid, centre, low, high, table)
