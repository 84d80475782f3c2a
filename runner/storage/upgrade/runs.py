"""What format 2 changed about runs."""

from ....contracts import State


def upgrade_config(document: State) -> None:
    if "checkpoint" in document:
        document["checkpoint"].setdefault("seconds", 180.0)


def upgrade_state(state: State) -> None:
    if "algorithm" in state:  # Checkpoints came only when all of an iteration was done.
        done = {"stage": "finished", "has_row": False, "steps_before": 0}
        state.setdefault("iteration", done | {"metrics": {}, "episodes": []})
