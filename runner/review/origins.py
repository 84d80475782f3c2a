"""The values of a job that are not defaults, and where each was set."""

from dataclasses import dataclass
from typing import Any

from ..config.compose import Composer
from ..config.jobs import Job
from ..config.overrides import dotted, leaves
from ..config.validation import defaults_of, schema_with
from .idle import why_idle


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any
    origin: str
    # Why it has no effect, if it has none.
    idle: str | None


def departures(composer: Composer, job: Job) -> list[Setting]:
    defaults = leaves(defaults_of(schema_with(type(job.config.algo))))
    written = leaves(job.composition.tree)
    found = []
    for path, value in leaves(job.document).items():
        key = dotted(path)
        if path not in written or (path in defaults and written[path] == defaults[path]):
            continue
        if origin := composer.origin(job.composition, key):
            # Another budget has replaced `steps`, which the document then lacks.
            value = written[path] if value is None else value
            idle = None if value is None else why_idle(job.config, key)
            found.append(Setting(key, value, origin, idle))
    return found
