"""What a report says: each env's summary, and how the methods compare over all of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...common.imports import suggest
from ...contracts import ConfigError
from .aggregate import Aggregate, aggregate
from .env_summary import EnvSummary, FineTuning, summarise_env
from .grouping import by_env, by_setting
from .lineage import with_parents
from .normalising import Scale
from .runs import StoredRun
from .statistics import interquartile_mean


@dataclass(frozen=True)
class Report:
    envs: list[EnvSummary]
    aggregate: Aggregate | None
    notes: list[str]


def summarise(
    runs: Sequence[StoredRun],
    notes: list[str],
    metrics: Sequence[str] = (),
    scales: Mapping[str, Scale] | None = None,
    is_live: bool = False,
) -> Report:
    """`metrics` are the keys to show beside the returns, which the runs were read with."""
    runs = with_parents(runs, metrics, notes)
    notes += _unlogged(runs, metrics, is_live)
    envs = [summarise_env(*env, metrics) for env in by_setting(by_env(runs)).items()]
    envs = [replace(env, fine_tunings=list(_fine_tunings(env, envs))) for env in envs]
    overall = aggregate(envs, scales or {})
    if scales and not overall:
        notes.append("Nothing is normalised, as no method has a final score on two envs.")
    return Report(envs, overall, notes)


def _unlogged(runs: Sequence[StoredRun], metrics: Sequence[str], is_live: bool) -> Iterator[str]:
    """A key that no run has is a mistake, unless the report waits for more."""
    for key in metrics:
        if not any(run.curve(key) for run in runs):
            known = set().union(*(run.logged_keys for run in runs)) - {key}
            message = f"no run has logged a number as {key}. {suggest(key, known) if known else ''}"
            if not is_live:
                raise ConfigError(message.strip(), "--metric")
            yield f"So far {message}"


def _fine_tunings(env: EnvSummary, envs: Sequence[EnvSummary]) -> Iterator[FineTuning]:
    for child in env.settings:
        if not (parents := list(dict.fromkeys(run.parent for run in child.seeds if run.parent))):
            continue
        home, parent = next((e, s) for e in envs for s in e.settings if parents[0] in s.runs)
        before = parent.scores[[run in parents for run in parent.scored]]
        curves = [run.evaluation_by_steps for run in child.seeds]
        start = np.array([curve.y[0] for curve in curves if curve and curve.x[0] == 0])
        yield FineTuning(
            child,
            parent=parent.label + f" on {home.label}" * (home is not env),
            before=interquartile_mean(before) if len(before) else None,
            start=interquartile_mean(start) if len(start) else None,
        )
