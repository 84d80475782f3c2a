"""A policy's scores, for people and for programs."""

import math
from dataclasses import dataclass
from statistics import fmean, median, pstdev, stdev
from typing import Any

import numpy as np
from scipy.special import stdtrit  # type: ignore[import-untyped]

from ...algos.evaluation import ScoredEpisode
from ..text import printable, table
from ..training.episode_metrics import rate_intervals, summarize
from .drift import Drift

_MOST_BINS = 10
_BAR_WIDTH = 30


@dataclass(frozen=True)
class Scores:
    env: str
    # The step of the checkpoint.
    steps: int
    deterministic: bool
    episodes: list[ScoredEpisode]
    info_keys: list[str]
    drift: Drift

    def as_data(self) -> dict[str, Any]:
        returns = [each.score for each in self.episodes]
        means = summarize(self.episodes, self.info_keys)
        return {
            "env": self.env,
            "steps": self.steps,
            **{f"{part}_code_changed": True for part in self.drift.code},
            **({"inputs_changed": list(self.drift.inputs)} if self.drift.inputs else {}),
            "episodes": len(self.episodes),
            "mean_return": means.pop("return"),
            **_interval_of_mean(returns),
            "median_return": median(returns),
            "std_return": pstdev(returns),
            "min_return": min(returns),
            "max_return": max(returns),
            "mean_length": means.pop("length"),
            **means,
            **rate_intervals(self.episodes, self.info_keys),
            "per_episode": [self._row(each, "success_rate" in means) for each in self.episodes],
        }

    def as_text(self) -> str:
        data = self.as_data()
        actions = "deterministic" if self.deterministic else "sampled"
        summary = [
            f"Mean return {data['mean_return']:.6g} ± {data['std_return']:.4g} (standard "
            f"deviation), median {data['median_return']:.6g}, "
            f"from {data['min_return']:.6g} to {data['max_return']:.6g}",
            f"Mean length {data['mean_length']:.6g}",
        ]
        if "return_before" in data:
            summary.append(f"Mean return before adapting {data['return_before']:.6g}")
        rates = {"success_rate": "Success rate", "success_rate_any_step": "Success at any step"}
        summary += [f"{name} {_rate(data, key)}" for key, name in rates.items() if key in data]
        for key in (each for each in self.info_keys if f"info/{each}/sum" in data):
            sums = [each.totals[key][1] for each in self.episodes if key in each.totals]
            summary.append(f"Mean sum of {printable(key)} {data[f'info/{key}/sum']:.6g}")
            if len(sums) < len(self.episodes):  # Such as a time of arrival, which 0 would flatter.
                summary[-1] += f", or {fmean(sums):.6g} in the {len(sums)} that gave it"
            if f"info/{key}/max_low" in data:
                summary[-1] += f", and 1 at some step in {_rate(data, f'info/{key}/max')}"
        for part in self.drift.code:
            whose = "the env's" if part == "env" else "the algorithm's or a network's"
            summary.append(f"These scores are of other code: {whose} has changed since training.")
        if self.drift.inputs:
            summary.append(
                f"These scores are of other inputs: what {', '.join(self.drift.inputs)} names "
                "has changed since training."
            )
        blocks = [
            [f"The policy of step {self.steps:,} on {self.env}, with {actions} actions"],
            _table(data["per_episode"]),
            ["Returns", *_histogram([each.score for each in self.episodes])],
            ["Lengths", *_histogram([each.length for each in self.episodes])],
            summary,
        ]
        return "\n\n".join("\n".join(lines) for lines in blocks)

    def _row(self, episode: ScoredEpisode, with_success: bool) -> dict[str, Any]:
        row = {"seed": episode.seed, "return": episode.score, "length": episode.length}
        row["capped"] = episode.capped
        if episode.return_before is not None:
            row["return_before"] = episode.return_before
        if with_success:
            row["success"] = episode.success or 0.0
            row["success_any_step"] = episode.success_any_step or 0.0
        return row | {f"info/{k}": each for k, each in episode.info_cells(self.info_keys).items()}


def _interval_of_mean(returns: list[float]) -> dict[str, float]:
    """Student's, at 95%."""
    if (count := len(returns)) < 2:
        return {}
    mean, half = fmean(returns), float(stdtrit(count - 1, 0.975)) * stdev(returns) / count**0.5
    return {"mean_return_low": mean - half, "mean_return_high": mean + half}


def _rate(data: dict[str, Any], key: str) -> str:
    if f"{key}_low" not in data:
        return f"{data[key]:.1%}"
    return f"{data[key]:.1%} (95% interval {data[f'{key}_low']:.1%} to {data[f'{key}_high']:.1%})"


def _table(rows: list[dict[str, Any]]) -> list[str]:
    lines = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    return table(lines, indent="", align="right")


def _cell(value: float | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else "-" if value is None else str(value)


def _histogram(values: list[float]) -> list[str]:
    """A bar for each value where there are few, and else for each of some equal ranges."""
    distinct, counts = np.unique(values, return_counts=True)
    labels = [f"{each:.6g}" for each in distinct]
    bins = min(math.ceil(math.sqrt(len(values))) + 1, _MOST_BINS)
    if len(distinct) > bins and not math.isclose(distinct[0], distinct[-1]):
        counts, edges = np.histogram(values, bins)
        labels = [f"{edges[at]:.5g} to {edges[at + 1]:.5g}" for at in range(bins)]
    width = max(map(len, labels))
    return [
        f"  {label:>{width}} |{'#' * math.ceil(_BAR_WIDTH * count / counts.max())} {count}"
        for label, count in zip(labels, counts, strict=True)
    ]
