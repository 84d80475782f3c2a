"""Statistics for few seeds: interquartile means, probabilities of improvement and intervals.

No interval here is a bootstrap's, which never reaches past the seeds: with three, it covers 75%.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtrit  # type: ignore[import-untyped]

Floats = NDArray[np.float64]

MIN_SEEDS = 3  # With two, an interval is 13 times as wide as the seeds are apart.
UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% confidence interval, if there are enough seeds for one."""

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
        columns, trimmed = counts == count, count // 4
        scores = ranked[:count, columns]
        result[0, columns] = centre = scores[trimmed : count - trimmed].mean(axis=0)
        if count >= MIN_SEEDS:
            # The trimmed margin alone is too narrow for few seeds, and 0 if the middle ones tie.
            margin = np.maximum(_margin(scores, trimmed), _margin(scores, 0))
            result[1:, columns] = centre - margin, centre + margin
    return result


def probability_of_improvement(first: Floats, second: Floats) -> Estimate:
    """The chance that a seed of `first` scores above a seed of `second`. A tie counts half."""
    return mean_improvement([first], [second])


def mean_improvement(first: Sequence[Floats], second: Sequence[Floats]) -> Estimate:
    """The probability of improvement, averaged over envs. Both have an array of seeds for each.

    Whatever the two distributions, one env's estimate has a variance of at most p(1 − p) / n, where
    n counts the fewer seeds. So its interval is that of a share of n trials.
    """
    wins = [(a[:, None] > b) + (a[:, None] == b) / 2 for a, b in zip(first, second, strict=True)]
    share, seeds = float(np.mean([env.mean() for env in wins])), [min(env.shape) for env in wins]
    if min(seeds) < MIN_SEEDS:
        return Estimate(share, None)
    continuity = 0.5 / sum(env.size for env in wins)
    return Estimate(share, _share_interval(share, seeds, continuity))


def performance_profile(scores: Sequence[Floats], thresholds: Floats) -> Floats:
    """Rows of value, low and high for the envs' mean share of runs above each threshold."""
    seeds = [len(env) for env in scores]
    below = [np.searchsorted(np.sort(env), thresholds, side="right") / len(env) for env in scores]
    shares = 1 - np.mean(below, axis=0)
    if min(seeds) < MIN_SEEDS:
        return np.array([shares, *np.full((2, len(shares)), np.nan)])
    return np.array([(share, *_share_interval(share, seeds, 0)) for share in shares]).T


def _share_interval(share: float, seeds: Sequence[int], continuity: float) -> tuple[float, float]:
    """For the mean of several envs' shares, which varies no more than if the envs were alike."""
    trials = len(seeds) ** 2 / sum(1 / count for count in seeds)
    low, high = (_lower_limit(each - continuity, trials) for each in (share, 1 - share))
    return low, 1 - high


def _lower_limit(share: float, trials: float) -> float:
    """The lower of Wilson's, which falls short near 0 and 1, and Jeffreys', which does between."""
    if share <= 0:
        return 0.0
    pull = float(ndtri(UPPER_QUANTILE)) ** 2 / trials
    wilson = (share + pull / 2 - math.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
    jeffreys = betaincinv(share * trials + 0.5, (1 - share) * trials + 0.5, 1 - UPPER_QUANTILE)
    return min(wilson, float(jeffreys))


def _margin(ranked: Floats, trimmed: int) -> Floats:
    """Half of Yuen's interval for a trimmed mean. With nothing trimmed, it is Student's."""
    count, kept = len(ranked), len(ranked) - 2 * trimmed
    winsorized = np.clip(ranked, ranked[trimmed], ranked[count - trimmed - 1])
    error = np.sqrt(winsorized.var(axis=0) * count / (kept * (kept - 1)))
    return np.asarray(stdtrit(kept - 1, UPPER_QUANTILE) * error)
