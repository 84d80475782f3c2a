"""A policy's scores, for people and for programs."""

import math
from dataclasses import dataclass
from statistics import median, pstdev
from typing import Any

import numpy as np

from ...algos.evaluation import ScoredEpisode
from ..text import table
from ..training.episode_metrics import summarize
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
            "median_return": median(returns),
            "std_return": pstdev(returns),
            "min_return": min(returns),
            "max_return": max(returns),
            "mean_length": means.pop("length"),
            **means,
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
        if "success_rate" in data:
            summary.append(f"Success rate {data['success_rate']:.1%}")
        if "success_rate_any_step" in data:
            summary.append(f"Success at any step {data['success_rate_any_step']:.1%}")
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
