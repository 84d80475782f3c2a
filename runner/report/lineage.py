"""Finds the runs that others were fine-tuned from."""

from collections.abc import Collection, Sequence
from pathlib import Path

from .grouping import by_experiment
from .runs import UNREADABLE, StoredRun, read_run_folder


def with_parents(
    runs: Sequence[StoredRun], metrics: Collection[str], notes: list[str]
) -> list[StoredRun]:
    """The runs, each with its parent set, and those parents that were not among them."""
    family = list(runs)
    by_id = {run.id: run for run in runs if run.id}
    by_path = {run.path.resolve(): run for run in runs}
    for run in family:  # It grows, so that a parent's own parent is found too.
        if not (source := run.config.get("init_from")):
            continue
        try:
            # By id first: folders that were copied from a cluster have other paths.
            parent = by_id.get(run.parent_id or "") or by_path.get(Path(source))
            parent = parent or read_run_folder(Path(source), metrics, notes)
        except UNREADABLE as error:
            notes.append(f"{run.path} is shown without its parent: {error}")
            continue
        if run.parent_id not in (None, parent.id):
            notes.append(f"{run.path} is shown without its parent: {source} holds another run now.")
            continue
        if parent not in family:
            by_path[Path(source)] = parent
            family.append(parent)
            notes.append(f"Added {source}, which {run.path} was fine-tuned from.")
        run.parent = parent
    _name_parents_alike(family)
    return family


def _name_parents_alike(runs: Sequence[StoredRun]) -> None:
    """Children whose parents are seeds of one setting get one `init_from`, and so are seeds too."""
    parents = list(dict.fromkeys(run.parent for run in runs if run.parent))
    count = 0
    while count != len(groups := by_experiment(parents)):  # Once for each generation.
        count = len(groups)
        names: dict[StoredRun, str] = {}
        for first, *others in groups:
            name = str(first.path.absolute()) + f" and {len(others)} more" * bool(others)
            names |= dict.fromkeys([first, *others], name)
        for run in runs:
            if run.parent:
                run.config["init_from"] = names[run.parent]
