"""Statistics for few seeds: interquartile means, probabilities of improvement and intervals."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MIN_SEEDS = 3  # With two, a bootstrap interval is just the two values.
RESAMPLES = 2000
TAILS = (0.025, 0.975)


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% percentile-bootstrap interval, if there are enough seeds for one."""

    value: float
    interval: tuple[float, float] | None


def interquartile_mean(scores: Floats) -> Estimate:
    """The mean of what is left without the lowest and the highest ⌊n/4⌋ scores."""
    value, low, high = interquartile_means(scores[:, None])[:, 0].tolist()
    return Estimate(value, (low, high) if len(scores) >= MIN_SEEDS else None)


def interquartile_means(table: Floats) -> Floats:
    """Rows of value, low and high for each column of a seeds × points table. NaN is absent."""
    result = np.full((3, table.shape[1]), np.nan)
    ranked = np.sort(table, axis=0)  # NaN sorts last.
    counts = np.isfinite(table).sum(axis=0)
    for count in set(counts.tolist()) - {0}:
        columns = counts == count
        scores = ranked[:count, columns]
        result[0, columns] = scores[_middle_half(count)].mean(axis=0)
        if count >= MIN_SEEDS:
            result[1:, columns] = np.quantile(_resampled_weights(count) @ scores, TAILS, axis=0)
    return result


def probability_of_improvement(first: Floats, second: Floats) -> Estimate:
    """The chance that a seed of `first` scores above a seed of `second`. A tie counts half."""
    wins = (np.sign(first[:, None] - second) + 1) / 2
    if min(wins.shape) < MIN_SEEDS:
        return Estimate(float(wins.mean()), None)
    rng = np.random.default_rng(0)
    rows, columns = (rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) for n in wins.shape)
    low, high = np.quantile((rows @ wins * columns).sum(axis=1) / wins.size, TAILS).tolist()
    return Estimate(float(wins.mean()), (low, high))


def _middle_half(count: int) -> slice:
    return slice(count // 4, count - count // 4)


@cache
def _resampled_weights(count: int) -> Floats:
    """Each row, times `count` sorted scores, gives the interquartile mean of one resample.

    Which draws are trimmed depends only on their ranks, so every point of every curve can share
    these rows, and a whole band is one matrix product.
    """
    draws = np.random.default_rng(0).integers(count, size=(count, RESAMPLES))
    kept = np.sort(draws, axis=0)[_middle_half(count)]
    weights = np.zeros((RESAMPLES, count))
    np.add.at(weights, (np.arange(RESAMPLES), kept), 1 / len(kept))
    return weights
