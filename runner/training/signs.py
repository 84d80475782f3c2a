"""What a run notes on its way, to tell at its end whether it has learned, and if not, why."""

import math
from dataclasses import dataclass, field

from ...contracts import Episode, Metrics

# How many episodes at most stand for the start of a run, and for its end.
COMPARED_EPISODES = 20

_WATCHED = ("updates", "entropy", "saturated_actions", "start_q", "start_return")
_KEYS = {name: f"train/{name}" for name in _WATCHED}


@dataclass
class Signs:
    # Those that were noted. A run that began under an earlier release has had more.
    episodes: int = 0
    # The start, the env and the return of those that began first. Short ones would end first.
    first: list[tuple[int, int, float]] = field(default_factory=list)
    lowest_return: float = math.inf
    highest_return: float = -math.inf
    observation_is_constant: bool = True
    # The highest `episode/return` so far, and its step.
    peak: tuple[float, int] | None = None
    largest_kl: float = 0.0
    # The learner's latest diagnostics. Not every row has each.
    latest: dict[str, float] = field(default_factory=dict)

    def note_episodes(self, episodes: list[Episode]) -> None:
        self.episodes += len(episodes)
        noted = [(each.began, each.env, each.score) for each in episodes]
        self.first = sorted(self.first + noted)[:COMPARED_EPISODES]
        self.lowest_return = min(self.lowest_return, *(each.score for each in episodes))
        self.highest_return = max(self.highest_return, *(each.score for each in episodes))

    def note_row(self, row: Metrics) -> None:
        self.latest |= {name: row[key] for name, key in _KEYS.items() if key in row}
        self.largest_kl = max(self.largest_kl, row.get("train/approx_kl", 0.0))
        is_steady = self.episodes >= COMPARED_EPISODES
        if is_steady and (self.peak is None or row["episode/return"] > self.peak[0]):
            self.peak = (row["episode/return"], int(row["steps"]))
