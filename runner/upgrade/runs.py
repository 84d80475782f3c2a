"""What format 2 changed about runs."""

from ...contracts import State


def upgrade_config(document: State) -> None:
    pass


def upgrade_state(state: State) -> None:
    pass
