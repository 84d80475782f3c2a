"""The state of an object that has no `state_dict`: those of its attributes that have changed."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..contracts import State
from .plain_copies import (
    CONSTANT,
    NUMBERS,
    OPAQUE,
    Copier,
    NoCopyError,
    are_equal,
    contains,
    is_pure_python,
    needs_present,
)

_COST_AT_RESET = 5_000
_COST_AT_CHECKPOINT = 200_000
_TRIFLING_COST = 20
_FLAT_BYTES, _FLAT_ITEMS, _FLAT_TYPES = 40_000, 400, NUMBERS | {str}


class Attributes:
    """Made while the object is new. What stays as it was, such as an argument, is not saved."""

    def __init__(self, owner: object, ignored: Collection[str]) -> None:
        self._values, self._ignored, self._copier = vars(owner), set(ignored), Copier()
        self._new: State = {}
        self._large: set[str] = set()
        # Costly attributes that have not changed so far. They are looked at ever more rarely.
        self._resting: set[str] = set()
        self._resets = 0
        self._is_whole = is_pure_python(type(owner))
        for name in sorted(self._values.keys() - ignored):
            try:
                self._new[name], _ = self._copier.copy(
                    self._values[name], _COST_AT_CHECKPOINT, name
                )
            except NoCopyError:
                self._leave_out(name)
        # Texts, arrays and containers of numbers are quickly seen to be as they were.
        self._flat = {
            name: (value, content)
            for name in self._new
            if (content := _flat_content(value := self._values[name])) is not None
        }
        self._outlines = {name: _outline(copied) for name, copied in self._new.items()}

    def at_reset(self) -> State:
        """Leaves out what is too large to be copied so often."""
        self._resets += 1
        if self._resets.bit_count() == 1:
            self._resting = set(self._large)
        return self._changes(_COST_AT_RESET, self._resting)

    def at_checkpoint(self) -> State:
        return self._changes(_COST_AT_CHECKPOINT, set())

    def are_all_in(self, state: State) -> bool:
        """Whether a checkpoint's state leaves nothing out."""
        copies = (self._new | state.get("changed", {})).values()
        return self._is_whole and not contains(copies, lambda each: each["kind"] == OPAQUE["kind"])

    def load(self, state: State, only_large: bool = False) -> None:
        wanted = {} if only_large else dict(self._new)
        for name, copied in state.get("changed", {}).items():
            # One that began otherwise here was given another argument, which is to act.
            began_alike = state["began"].get(name) == self._outlines.get(name)
            if began_alike and (not only_large or name in state["large"]):
                wanted[name] = copied
        for name in wanted.keys() - self._ignored:
            if name in self._values or not needs_present(wanted[name]):
                self._values[name] = self._copier.restore(wanted[name], self._values.get(name))

    def _leave_out(self, name: str) -> None:
        self._ignored.add(name)
        self._is_whole = False

    def _changes(self, limit: int, resting: set[str]) -> State:
        changed, new = {}, self._new
        for name, value in [*self._values.items()]:
            if name in self._ignored or name in resting:
                continue
            if type(value) in NUMBERS:
                if name not in new or value != new[name]:
                    changed[name] = value
                continue
            original, content = self._flat.get(name, (None, None))
            if value is original and _flat_content(value) == content:
                continue
            try:
                copied, cost = self._copier.copy(value, limit)
            except NoCopyError:
                self._large.add(name)
                resting.add(name)
                if limit == _COST_AT_CHECKPOINT:
                    self._leave_out(name)
                continue
            if name not in new or not are_equal(copied, new[name]):
                changed[name] = copied
            elif cost > _TRIFLING_COST or copied is CONSTANT:
                resting.add(name)
        if not changed:
            return {}
        began = {name: self._outlines[name] for name in changed if name in new}
        # A replay does not bring these back, as the episode's start was saved without them.
        large = [name for name in changed if name in self._resting]
        return {"changed": changed, "began": began, "large": large}


def needs_a_reset_first(state: State) -> bool:
    """Whether the object had built things since it was new, as envs do in their first reset."""
    return contains(state.get("changed", {}).values(), needs_present)


def without_rows(state: State, count: int) -> State:
    """Without the arrays that have a row for each of `count` envs."""
    changed = {
        name: copied
        for name, copied in state.get("changed", {}).items()
        if not (isinstance(shape := state["began"].get(name), list) and shape[:1] == [count])
    }
    return state | {"changed": changed} if "changed" in state else state


def _flat_content(value: Any) -> Any:
    """None for anything that is nested or large."""
    kind = type(value)
    if kind is np.ndarray:
        return value.tobytes() if value.nbytes <= _FLAT_BYTES else None
    if kind is str:
        return value
    if kind not in (list, tuple, dict) or len(value) > _FLAT_ITEMS:
        return None
    items = value.values() if kind is dict else value
    return kind(value) if _FLAT_TYPES.issuperset(map(type, items)) else None


def _outline(copied: Any) -> Any:
    """A number as text, and of an array its shape."""
    if isinstance(copied, dict):
        return list(copied["value"].shape) if copied["kind"] == "array" else None
    return repr(copied) if isinstance(copied, int | float) else None
