from itertools import product
from statistics import fmean

import numpy as np
import pytest

from drillbook.runner.report.curves import Curve, pool
from drillbook.runner.report.statistics import (
    Estimate,
    interquartile_mean,
    probability_of_improvement,
)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([7], 7), ([1, 2, 9], 4), ([100, 1, 2, 4], 3), ([8, -50, 1, 2, 3, 4, 6, 900], 3.75)],
)
def test_interquartile_mean(scores, expected):
    assert interquartile_mean(np.array(scores, float)).value == expected


def assert_is_central_95_percent(interval, exact_distribution):
    for end, tail in zip(interval, (0.025, 0.975), strict=True):
        low, high = np.quantile(exact_distribution, [tail - 0.01, tail + 0.01])
        assert low - 1e-9 <= end <= high + 1e-9


def test_interval_matches_an_enumeration_of_every_resample():
    scores = [3.0, 50.0, -4.0, 11.0, 17.0, 8.0]
    every = [fmean(sorted(resample)[1:5]) for resample in product(scores, repeat=6)]
    assert_is_central_95_percent(interquartile_mean(np.array(scores)).interval, every)


def test_probability_matches_an_enumeration_of_every_resample():
    first, second = [2.0, 5.0, 9.0, 7.0], [1.0, 5.0, 3.0]
    every = [
        fmean((a > b) + (a == b) / 2 for a in firsts for b in seconds)
        for firsts in product(first, repeat=4)
        for seconds in product(second, repeat=3)
    ]
    estimate = probability_of_improvement(np.array(first), np.array(second))
    assert estimate.value == pytest.approx((1 + 2.5 + 3 + 3) / 12)
    assert_is_central_95_percent(estimate.interval, every)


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
    assert band.low[at] == pytest.approx([10, np.nan, np.nan], nan_ok=True)
    assert band.high[at] == pytest.approx([60, np.nan, np.nan], nan_ok=True)
