"""What format 2 changed about runs."""

from ....contracts import State
from ...config.wandb_schema import LONGEST_PROJECT, LONGEST_TAG, NOT_IN_A_PROJECT


def upgrade_config(document: State) -> None:
    """Names that wandb would refuse were accepted, and such a run must still open."""
    if not (section := document.get("wandb")):
        return
    if (project := section["project"]) and "${" not in project:
        kept = ("-" if each in NOT_IN_A_PROJECT else each for each in project)
        section["project"] = "".join(kept)[:LONGEST_PROJECT]
    section["tags"] = [tag if "${" in tag else tag[:LONGEST_TAG] for tag in section["tags"] if tag]


def upgrade_state(state: State) -> None:
    if "best_return" in (progress := state.get("progress", {})):
        progress["best_score"] = progress.pop("best_return")
    if "algorithm" in state:  # Checkpoints came only when all of an iteration was done.
        done = {"stage": "finished", "has_row": False, "steps_before": 0}
        state.setdefault("iteration", done | {"metrics": {}, "episodes": []})
