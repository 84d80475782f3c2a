"""The configs in a sweep.json of format 1. Jobs that are yet to start get the settings of then."""

import copy
from collections.abc import Callable
from functools import partial

from ....contracts import State
from ...config.trees import leaves
from . import upgrade_config


def upgrade_record(record: State, spaces_in: Callable[[str], State | None]) -> None:
    """`spaces_in` reads those of the newest checkpoint in a job's folder, if there is one."""
    jobs = copy.deepcopy(record["jobs"])

    def spaces_of(env: State) -> State | None:
        alike = (spaces_in(job["folder"]) for job in jobs if job["config"]["env"] == env)
        return next(filter(None, alike), None)

    for job, stored in zip(record["jobs"], jobs, strict=True):
        spaces = partial(spaces_of, stored["config"]["env"])
        upgrade_config(job["config"], spaces, record["directory"])
    if record.get("search"):
        record["search"]["config"].setdefault("pruner", "none")
    if record.get("search") and jobs:
        # Its tree has only the keys that were set, so it takes what changed for a trial.
        before = leaves(jobs[0]["config"])
        for path, value in leaves(record["jobs"][0]["config"]).items():
            if path not in before or before[path] != value:
                section = record["search"]["tree"]
                for key in path[:-1]:
                    section = section.setdefault(key, {})
                section[path[-1]] = value
