"""Reads format 1 as the present format. No other code knows what format 1 looked like.

Each step changes its argument in place, and changes nothing when it is applied again.
"""

from collections.abc import Callable

from ...contracts import State
from . import algos, envs, runs


def upgrade_config(document: State, stored_spaces: Callable[[], State | None]) -> None:
    """`stored_spaces` reads those of the run's newest checkpoint, if it has one."""
    runs.upgrade_config(document)
    envs.upgrade_config(document)
    algos.upgrade_config(document, stored_spaces)


def upgrade_state(state: State) -> None:
    """`state` has some or all of a checkpoint's top-level keys."""
    for part in (runs, envs, algos):
        part.upgrade_state(state)
