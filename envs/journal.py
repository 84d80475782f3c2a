"""Remembers how each unfinished episode came about, so that it can be played again."""

import dataclasses

import numpy as np

from ..contracts import Array, EpisodeStart, State
from .group import History

MAX_ACTIONS = 131_072  # A longer episode is not restored.


class Journal:
    def __init__(self, actions: Array) -> None:
        self.clock = 0
        self._ring = np.zeros((256, *actions.shape), actions.dtype)
        self._full_at = len(self._ring)
        self._openings: dict[int, tuple[int, State | None, EpisodeStart]] = {}

    def open(self, slot: int, carried: State | None, start: EpisodeStart) -> None:
        self._openings[slot] = (self.clock, carried, start)

    def set_goal(self, slot: int, goal: Array) -> None:
        opened, carried, start = self._openings[slot]
        self._openings[slot] = (opened, carried, dataclasses.replace(start, goal=goal))

    def record(self, actions: Array) -> None:
        if self.clock >= self._full_at:
            self._make_room()
        self._ring[self.clock % len(self._ring)] = actions
        self.clock += 1

    def history(self, slot: int) -> History | None:
        if slot not in self._openings:  # A run may begin with an iteration that steps no env.
            return None
        opened, carried, start = self._openings[slot]
        if self.clock - opened > len(self._ring):
            return None
        times = np.arange(opened, self.clock)
        return History(carried, start, self._ring[times % len(self._ring), slot])

    def adopt(self, slot: int, history: History) -> None:
        """Take over an episode that was under way."""
        opened = self.clock - len(history.actions)
        self._openings[slot] = (opened, history.carried, history.start)
        self._make_room()
        self._ring[np.arange(opened, self.clock) % len(self._ring), slot] = history.actions

    def _make_room(self) -> None:
        oldest = min(opened for opened, _, _ in self._openings.values())
        while len(self._ring) <= self.clock - oldest and len(self._ring) < MAX_ACTIONS:
            # Two copies in a row keep every time at its place modulo the new length.
            self._ring = np.concatenate([self._ring, self._ring])
        self._full_at = max(oldest + len(self._ring), self.clock + 1)
