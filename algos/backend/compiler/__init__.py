"""Makes functions of tensors fast: as machine code on a CPU, and as a CUDA graph on a GPU.

On a CPU, `recorder` watches one eager call, `rules` turns its operations into `statements`, and
`fuser` groups those into `kernels`, which `threads` may cut up. `emitter`, `writer` and `machine`
build them, `allocation` places their temporaries, and `program` checks and runs the result.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from .cuda_graph import capture
from .recorder import Outline, Recording, UntraceableError

if TYPE_CHECKING:
    from .program import Entry

log = logging.getLogger(__name__)
Action = Callable[[], object]

_FEWEST_CALLS = 4  # A recording takes as long as this many eager calls.
_MANY_BUILDS = 20
_SERIES_TO_RECORD = frozenset({1, 2, *(16**power for power in range(1, 8))})


class Compiler:
    """If it is not `enabled`, its stages are plain calls."""

    def __init__(self, enabled: bool, quiet: bool = False) -> None:
        self.enabled, self.seconds = enabled, 0.0
        self._quiet = quiet
        self._said: set[str] = set()
        # For callers that come back for their stages, and cannot hold them.
        self.kept: dict[object, Any] = {}

    def __reduce__(self) -> tuple[type[Compiler], tuple[bool]]:
        return Compiler, (False,)  # Code is bound to its tensors, so a copied policy gets none.

    def say_once(self, line: str) -> None:
        if not self._quiet and line not in self._said:
            self._said.add(line)
            log.warning(line)


class Stage:
    """A function without arguments, which changes tensors in place. Its first call builds it."""

    def __init__(self, function: Action, compiler: Compiler, is_eager: bool = False) -> None:
        self._function, self._compiler = function, compiler
        self._is_eager = is_eager or not compiler.enabled
        self._built: tuple[Outline, Action] | None = None
        self._run: Action | None = None
        self._has_users_code = False
        self._series = self._builds = 0
        self._calls = _FEWEST_CALLS

    def __call__(self) -> None:
        if self._run:
            self._run()
            return
        try:
            self._run, cause = self._prepared(), ""
        except Exception as error:
            self._run, self._is_eager = self._function, True
            cause = (
                str(error) if isinstance(error, UntraceableError) else f"compiling met {error!r}"
            )
        self._run()
        if cause:  # Only now, since a mistake in the function itself has a traceback to show.
            self._compiler.say_once(f"A step runs eagerly, and so more slowly: {cause}.")

    @property
    def entry(self) -> Entry | None:
        """How machine code can call it."""
        return getattr(self._run, "entry", None)

    def begin(self, calls: int = _FEWEST_CALLS) -> None:
        """Before a series of calls. Since the last, Python values that it reads may have changed.

        So a user's code is recorded again for each series, and ours ever more rarely.
        """
        self._series, self._calls = self._series + 1, calls
        if self._has_users_code or self._series in _SERIES_TO_RECORD:
            self._run = None

    @torch.inference_mode(False)  # What it makes then could not be written to outside that mode.
    def _prepared(self) -> Action:
        if self._is_eager or self._is_too_short():
            return self._function
        began, recording = time.perf_counter(), Recording(self._function)
        self._has_users_code |= recording.has_users_code
        return self._function if self._is_too_short() else self._current(recording, began)

    def _is_too_short(self) -> bool:
        return self._has_users_code and self._calls < _FEWEST_CALLS

    def _current(self, recording: Recording, began: float) -> Action:
        outline = recording.outline()
        place = self._built and self._built[0].first_difference(outline)
        if self._built and not place:
            return self._built[1]
        self._builds += 1
        if self._builds == _MANY_BUILDS:  # To go eager now would make a resume round differently.
            self._compiler.say_once(
                f"A step is compiled again and again, for a Python value that changes at {place}. "
                "Pass it in `settings`."
            )
        if place := outline.first_difference(Recording(self._function).outline()):
            raise UntraceableError(f"it depends on a Python value that keeps changing at {place}")
        self._built = outline, _build(self._function, recording)
        self._compiler.seconds += time.perf_counter() - began
        return self._built[1]


def run_in_order(actions: Sequence[Action]) -> None:
    """In one native call, if all of them are stages that have been built."""
    entries = {each: each.entry if isinstance(each, Stage) else None for each in set(actions)}
    if actions and all(entries.values()):
        from .program import Table

        Table([entries[each] for each in actions])()  # type: ignore[misc]
    else:
        for action in actions:
            action()


def run_in_turns(turns: Sequence[tuple[int, Sequence[Action]]], numbers: range) -> None:
    """For each number, the actions of those turns whose period divides it."""
    run_in_order([a for n in numbers for period, own in turns if n % period == 0 for a in own])


def _build(function: Action, recording: Recording) -> Action:
    if recording.is_on_gpu:
        return capture(function, recording.rewind)
    from .program import Program  # LLVM is loaded only by runs that need it.

    return Program(recording)
