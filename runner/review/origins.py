"""The values of a job that are not defaults, and where each was set."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..config.compose import COMMAND_LINE, Composer
from ..config.defaults import defaults_of, schema_with
from ..config.layers import merge
from ..config.overrides import override_line
from ..config.scalars import plain
from ..config.trees import dotted, is_below, leaves
from ..planning.jobs import Job
from .unused_keys import why_unused


@dataclass(frozen=True)
class Departure:
    key: str
    value: Any
    origin: str
    # Why it has no effect, if it has none.
    unused: str | None


def departures(composer: Composer, job: Job, typed: Collection[str] = ()) -> list[Departure]:
    """`typed` is the keys on the command line."""
    algo: type = type(job.config.algo)
    defaults = leaves(defaults_of(schema_with(algo)))
    written = leaves(job.composition.tree)
    # What a variant's config class changes is no default to one who compares it with its parent.
    for layer in (each for each in job.composition.layers if each.is_class):
        defaults = {at: each for at, each in defaults.items() if at not in leaves(layer.tree)}
    found = []
    for path, value in leaves(job.document).items():
        key = dotted(path)
        if path not in written or (path in defaults and written[path] == defaults[path]):
            continue
        if origin := origin_of(composer, job, key, typed):
            # Another budget has replaced `steps`, which the document then lacks.
            value = written[path] if value is None else value
            unused = None if value is None else why_unused(job.config, key)
            found.append(Departure(key, value, origin, unused))
    return found


def origin_of(composer: Composer, job: Job, key: str, typed: Collection[str] = ()) -> str | None:
    """A sweep file's values reach a job as overrides, and this leads back to their lines."""
    origin = composer.origin(job.composition, key)
    if origin != COMMAND_LINE or is_below(key, typed):
        return origin
    pairs = (merge(job.composition.layers).get("sweep") or {}).get("paired") or []
    places = [f"sweep.grid.{key}", f"sweep.search.space.{key}"]
    for number, pair in enumerate(pairs):
        lines = [override_line(dotted(at), value) for at, value in leaves(plain(pair)).items()]
        if all(f" {line} " in f" {job.label} " for line in lines):
            places.append(f"sweep.paired.{number}.{key}")
    places += ["sweep.paired", "sweep.search", "hydra.sweeper.params"]
    return next(filter(None, (composer.origin(job.composition, at) for at in places)), origin)
