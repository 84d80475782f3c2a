"""Averages over several envs, with stratified bootstrap intervals (Agarwal et al., 2021).

Scores are given as one array of seeds for each env. Every env weighs the same, however many
seeds it has.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit  # type: ignore[import-untyped]

from .statistics import MIN_SEEDS, UPPER_QUANTILE, Estimate, Floats

RESAMPLES = 5000


@dataclass(frozen=True)
class BootstrapEstimate(Estimate):
    # The resamples' own percentiles, as rliable gives them. With few seeds they cover too little.
    percentile_interval: tuple[float, float] | None


def stratified_iqm(scores: Sequence[Floats], resamples: int = RESAMPLES) -> BootstrapEstimate:
    """The mean of the middle half of all envs' runs."""
    runs = sum(map(len, scores))
    return _trimmed_mean(scores, (runs // 4) / runs, resamples)


def stratified_mean(scores: Sequence[Floats], resamples: int = RESAMPLES) -> BootstrapEstimate:
    return _trimmed_mean(scores, 0, resamples)


def _trimmed_mean(scores: Sequence[Floats], trimmed: float, resamples: int) -> BootstrapEstimate:
    """`trimmed` is the share of the weight that is left out at each end."""
    scores = [np.sort(env) for env in scores]  # Or the order of folders would move the interval.
    pooled = np.concatenate(scores)
    order = np.argsort(pooled)

    def average(weights_by_env: Sequence[Floats]) -> Floats:
        weights = np.concatenate(weights_by_env, axis=-1)[..., order] / len(scores)
        reached = np.clip(weights.cumsum(axis=-1), trimmed, 1 - trimmed)
        return np.asarray(np.diff(reached, prepend=trimmed) @ pooled[order] / (1 - 2 * trimmed))

    even = [np.full(len(env), 1 / len(env)) for env in scores]
    value = float(average(even))
    if min(map(len, scores)) < MIN_SEEDS:
        return BootstrapEstimate(value, None, None)
    rng = np.random.default_rng(0)
    resampled = average([rng.multinomial(len(env), env, resamples) / len(env) for env in even])
    low, high = np.quantile(resampled, [1 - UPPER_QUANTILE, UPPER_QUANTILE]).tolist()
    # A few seeds cannot tell which side is the long one.
    margin = max(value - low, high - value) * _widening(scores, trimmed)
    return BootstrapEstimate(value, (value - margin, value + margin), (low, high))


def _widening(scores: Sequence[Floats], trimmed: float) -> float:
    """The factor that turns the percentile interval of a normal mean into Student's.

    Resampling n seeds shrinks their variance by (n − 1) / n, and takes it for known. The degrees of
    freedom are Satterthwaite's, so that an env counts by how much it moves the average.
    """
    limits = np.quantile(np.concatenate(scores), [trimmed, 1 - trimmed])
    seeds = np.array([len(env) for env in scores])
    variances = np.array([np.clip(env, *limits).var(ddof=1) for env in scores]) / seeds
    shares = variances / variances.sum() if variances.any() else seeds == seeds.min()
    freedom = shares.sum() ** 2 / (shares**2 / (seeds - 1)).sum()
    shrinkage = np.average((seeds - 1) / seeds, weights=shares)
    return float(stdtrit(freedom, UPPER_QUANTILE) / ndtri(UPPER_QUANTILE) / np.sqrt(shrinkage))
