"""What format 2 changed about algorithms."""

from collections.abc import Callable

from ...contracts import State


def upgrade_config(document: State, stored_spaces: Callable[[], State | None]) -> None:
    pass


def upgrade_state(state: State) -> None:
    pass
