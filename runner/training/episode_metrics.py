"""What is logged of a set of episodes: means, and intervals for those that are rates."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from ...contracts import Episode, Metrics

_Z = NormalDist().inv_cdf(0.975)


def summarize(episodes: Sequence[Episode], info_keys: list[str]) -> Metrics:
    """Means over the episodes, of whatever they have."""
    return {name: fmean(values) for name, values in _columns(episodes, info_keys).items()}


def rate_intervals(episodes: Sequence[Episode], info_keys: list[str]) -> Metrics:
    """`NAME_low` and `NAME_high` for success, and for what is 0 or 1 in every episode."""
    bounds: Metrics = {}
    for name, values in _columns(episodes, info_keys).items():
        # A team's success is a share of its agents. Shares vary less, so the interval holds.
        is_success = name.startswith("success_rate") and min(values) >= 0 and max(values) <= 1
        is_flag = name.startswith("info/") and not name.endswith("/sum") and set(values) <= {0, 1}
        if is_success or is_flag:
            low, high = wilson_interval(fmean(values), len(values))
            bounds |= {f"{name}_low": low, f"{name}_high": high}
    return bounds


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """At 95%. Unlike the normal approximation, it has a width at rates of 0 and 1."""
    weight = _Z**2 / count
    centre = (rate + weight / 2) / (1 + weight)
    half = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return 0.0 if rate == 0 else centre - half, 1.0 if rate == 1 else centre + half


def _columns(episodes: Sequence[Episode], info_keys: list[str]) -> dict[str, list[float]]:
    before = [getattr(each, "return_before", None) for each in episodes]
    columns: dict[str, list[float]] = {
        "return": [each.score for each in episodes],
        "return_before": [each for each in before if each is not None],
        "length": [each.length for each in episodes],
    }
    if any(each.totals and each.success_any_step is not None for each in episodes):
        # Where some episodes tell of success, one that does not, as when it was cut, had none.
        columns["success_rate"] = [each.success or 0.0 for each in episodes]
        columns["success_rate_at_end"] = columns["success_rate"]
        columns["success_rate_any_step"] = [each.success_any_step or 0.0 for each in episodes]
    for key in info_keys:
        totals = [each.totals[key] for each in episodes if key in each.totals]
        columns[f"info/{key}"] = [each.info[key] for each in episodes if key in each.info]
        columns[f"info/{key}/last"] = [last for last, _, _ in totals]
        # An episode in which no step gave it has the sum 0.
        columns[f"info/{key}/sum"] = (
            [sum(each[1] for each in totals) / len(episodes)] if totals else []
        )
        columns[f"info/{key}/max"] = [most for _, _, most in totals]
    return {name: values for name, values in columns.items() if values}
