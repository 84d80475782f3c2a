"""Follows the wanted numbers in `info` through an episode."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..contracts import SUCCESS_KEYS, Array, RunError, State
from .conformance import plain

_SCALARS = frozenset({bool, int, float, np.bool_, np.float32, np.float64, np.int64})


class Outcome(NamedTuple):
    """What an env has to say when it needs a reset."""

    # The numbers in its last step's `info`.
    info: dict[str, float]
    # The last, the sum and the maximum of each, over the steps that gave it.
    totals: dict[str, list[float]]
    # A life was lost, and the reset carries on with the game.
    game_goes_on: bool = False
    # All keys of the last step's `info`, if a wanted one was never given.
    keys: tuple[str, ...] = ()


class InfoTotals:
    def __init__(self, logged: tuple[str, ...]) -> None:
        self._logged = logged
        self.keys = tuple(dict.fromkeys((*SUCCESS_KEYS, *logged)))
        self.totals: dict[str, list[float]] = {}

    def add(self, info: Mapping[str, Any]) -> None:
        for key in self.keys:
            if key in info and (number := _number(key, info[key], self._logged)) is not None:
                if (totals := self.totals.get(key)) is None:
                    self.totals[key] = [number, number, number]
                else:
                    totals[:] = number, totals[1] + number, max(totals[2], number)

    def outcome(self, last_info: Mapping[str, Any], game_goes_on: bool = False) -> Outcome:
        """`last_info` has been added."""
        if not self.totals and not self._logged:
            return Outcome({}, {}, game_goes_on)
        numbers = {key: _number(key, last_info.get(key), self._logged) for key in self.totals}
        lacks_one = any(key not in self.totals for key in self._logged)
        return Outcome(
            {key: number for key, number in numbers.items() if number is not None},
            self.state(),
            game_goes_on,
            tuple(map(str, last_info)) if lacks_one else (),
        )

    def state(self) -> State:
        return {key: list(each) for key, each in self.totals.items()}

    def load(self, state: State) -> None:
        self.totals = {key: list(each) for key, each in state.items()}


class BatchTotals:
    """The same for a vector env's `info`, which has a column for each key."""

    def __init__(self, logged: tuple[str, ...], count: int) -> None:
        self._logged, self._count, self._keys = logged, count, InfoTotals(logged).keys
        # Rows of the last, the sum and the maximum, which are NaN until an env gives one.
        self._totals: dict[str, Array] = {}

    def __bool__(self) -> bool:
        return bool(self._totals)

    def add(self, info: Mapping[str, Any], left_out: Array) -> None:
        for key in self._keys:
            if key in info and (numbers := self._column(key, info[key])) is not None:
                given = ~left_out & plain(info.get(f"_{key}", True))
                last, total, most = self._rows(key)
                np.copyto(last, numbers, where=given)
                np.copyto(total, np.where(np.isnan(total), 0, total) + numbers, where=given)
                np.fmax(most, numbers, out=most, where=given)

    def clear(self, slots: list[int]) -> None:
        for rows in self._totals.values():
            rows[:, slots] = np.nan

    def of(self, slot: int) -> InfoTotals:
        own = InfoTotals(self._logged)
        columns = {key: rows[:, slot].tolist() for key, rows in self._totals.items()}
        own.load({key: each for key, each in columns.items() if not math.isnan(each[0])})
        return own

    def load(self, slot: int, state: State) -> None:
        for key, totals in state.items():
            self._rows(key)[:, slot] = totals

    def _rows(self, key: str) -> Array:
        if key not in self._totals:
            self._totals[key] = np.full((3, self._count), np.nan)
        return self._totals[key]

    def _column(self, key: str, values: Any) -> "Array | None":
        numbers = np.asarray(plain(values))
        if numbers.dtype.kind in "biuf" and numbers.shape[:1] == (self._count,):
            return numbers if numbers.ndim == 1 else numbers.reshape(self._count, -1).mean(1)
        if numbers.shape == (self._count,):
            return np.array([_number(key, each, self._logged) for each in numbers], float)
        number = _number(key, values, self._logged)  # One for all envs.
        return None if number is None else np.full(self._count, number)


def _number(key: str, value: Any, logged: tuple[str, ...]) -> float | None:
    if type(value) in _SCALARS:
        return float(value)
    if value is None:
        return None
    try:
        numbers = np.asarray(plain(value))
    except ValueError:  # Rows of unequal length.
        numbers = np.array(None)
    if numbers.dtype.kind in "biuf":
        return float(numbers.mean()) if numbers.size else None
    if key in logged:
        raise RunError(f"log.info: info[{key!r}] is {value!r}, which is not a number.")
    return None


def numbers_in(info: Mapping[str, Any]) -> dict[str, Array]:
    kinds = (int, float, np.generic, np.ndarray)
    found = {key: np.array(each) for key, each in info.items() if isinstance(each, kinds)}
    return {key: each for key, each in found.items() if each.dtype.kind in "biuf"}
