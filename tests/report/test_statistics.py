import numpy as np
import pytest
from scipy import stats

from drillbook.runner.report.curves import Curve, pool
from drillbook.runner.report.statistics import (
    Estimate,
    interquartile_mean,
    interquartile_means,
    probability_of_improvement,
)

SEEDS = [3, 5, 10]


def assert_95_percent(covered):
    """Within three standard errors of the simulation."""
    assert np.mean(covered) >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(covered))


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([7], 7), ([1, 2, 9], 4), ([100, 1, 2, 4], 3), ([8, -50, 1, 2, 3, 4, 6, 900], 3.75)],
)
def test_interquartile_mean(scores, expected):
    assert interquartile_mean(np.array(scores, float)).value == expected


def test_three_seeds_get_student_s_interval():
    scores = np.array([3.0, 50.0, -4.0])
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert interquartile_mean(scores).interval == pytest.approx(tuple(expected))


def test_a_tie_among_the_middle_seeds_is_no_certainty():
    low, _ = interquartile_mean(np.array([100.0, 500, 500, 500, 500])).interval
    assert low < 400


@pytest.mark.parametrize("seeds", range(3, 13))
@pytest.mark.parametrize("distribution", [stats.norm, stats.t(3)], ids=["normal", "outliers"])
def test_a_score_s_interval_covers_95_percent(seeds, distribution):
    _, low, high = interquartile_means(distribution.rvs(size=(seeds, 20_000), random_state=seeds))
    covered = (low <= 0) & (high >= 0)
    assert_95_percent(covered)
    assert covered.mean() < 0.995


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_band_covers_95_percent_at_a_point(seeds):
    rng, x, covered = np.random.default_rng(0), np.arange(4.0), []
    for _ in range(2000):
        band = pool([Curve(x, 10 * x + walk) for walk in rng.normal(size=(seeds, 4)).cumsum(1)])
        covered.append(band.low[100] <= 10 * band.x[100] <= band.high[100])
    assert_95_percent(covered)


@pytest.mark.parametrize("seeds", [(3, 3), (5, 5), (10, 10), (10, 3)])
@pytest.mark.parametrize("probability", [0.5, 0.7, 0.95])
@pytest.mark.parametrize("spread", [1, 4])
def test_a_probability_s_interval_covers_95_percent(seeds, probability, spread):
    rng = np.random.default_rng(0)
    lead = stats.norm.ppf(probability) * np.hypot(1, spread)
    pairs = [(rng.normal(lead, 1, seeds[0]), rng.normal(0, spread, seeds[1])) for _ in range(2000)]
    low, high = np.transpose([probability_of_improvement(*pair).interval for pair in pairs])
    assert_95_percent((low <= probability) & (probability <= high))


@pytest.mark.parametrize(("seeds", "is_decided"), [(3, False), (5, True), (10, True)])
def test_settings_wholly_apart_are_never_certainly_so(seeds, is_decided):
    estimate = probability_of_improvement(np.arange(seeds) + 100.0, np.arange(seeds) + 0.0)
    low, high = estimate.interval
    assert (estimate.value, high) == (1, 1)
    assert (low > 0.5) == is_decided
    assert low < 0.75


def test_a_tie_counts_half():
    first, second = np.array([2.0, 5.0, 9.0, 7.0]), np.array([1.0, 5.0, 3.0])
    assert probability_of_improvement(first, second).value == pytest.approx((1 + 2.5 + 3 + 3) / 12)


def test_two_seeds_give_no_interval():
    two, three = np.array([1.0, 3.0]), np.array([0.0, 2.0, 4.0])
    assert interquartile_mean(two) == Estimate(2, None)
    assert probability_of_improvement(three, two) == Estimate(0.5, None)


def test_curves_of_unequal_length_are_neither_cut_nor_extended():
    band = pool(
        [
            Curve.through([0, 10], [0, 10]),
            Curve.through([0, 5, 20], [0, np.nan, 40]),
            Curve.through([0, 40], [0, 240]),
        ]
    )
    at = np.searchsorted(band.x, [10, 20, 40])
    assert band.centre[at] == pytest.approx([(10 + 20 + 60) / 3, (40 + 120) / 2, 240])
    assert list(band.has_every_seed[at]) == [True, False, False]
    assert list(np.isfinite(band.low[at])) == [True, False, False]
