"""Puts episodes back in the order of their start.

Short ones end first. With many envs, the latest to end are so no fair sample of a policy's.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ...contracts import Episode


@dataclass
class StartOrder:
    # Those that have ended before an earlier one: their start, their env and their value.
    waiting: list[tuple[int, int, Any]] = field(default_factory=list)
    # When each env's latest episode ended.
    ends: dict[int, int] = field(default_factory=dict)

    def pass_on(self, ended: Iterable[tuple[Episode, Any]], num_envs: int) -> list[Any]:
        """Takes a value for each episode, and gives those before which none is still under way."""
        for episode, value in ended:
            self.waiting.append((episode.began, episode.env, value))
            self.ends[episode.env] = episode.began + episode.length
        self.waiting.sort()
        oldest_open = min((self.ends.get(env, 0), env) for env in range(num_envs))
        count = bisect_left(self.waiting, oldest_open)
        ready, self.waiting = self.waiting[:count], self.waiting[count:]
        return [value for *_, value in ready]
