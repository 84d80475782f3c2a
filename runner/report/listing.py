"""The table of `drillbook runs`: a row for each run, filtered and sorted."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_json

from ...common.imports import suggest
from ...contracts import ConfigError
from ..config.scalars import read_scalar
from ..config.trees import is_below
from ..text import counted, table
from .history import shown
from .labels import differing_keys, identity
from .ranking import final_return
from .runs import StoredRun, column_name, find_runs

_MOST_KEYS = 6  # Columns of config keys, beside the algorithm, the env and the seed.
_IN_OWN_COLUMNS = ("algo.name", "env.id", "env.entry_point", "env.family")
_CONDITION = re.compile(r"\s*([^=!<>\s]+)\s*(!=|<=|>=|==?|<|>)\s*(.*?)\s*", re.DOTALL)
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Condition:
    key: str
    relation: str
    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _CONDITION.fullmatch(text)):
            raise ConfigError(
                f"{text!r} is no condition. Write KEY=VALUE, or use !=, <, <=, > or >= in quotes, "
                "as in 'score>100'.",
                "--filter",
            )
        condition = cls(*match.groups())
        if condition.relation in _ORDERS and not _is_number(read_scalar(condition.text)):
            raise ConfigError(f"{text!r} needs a number after {condition.relation}.", "--filter")
        return condition

    def holds_for(self, value: Any) -> bool:
        if self.relation in _ORDERS:
            return _is_number(value) and _ORDERS[self.relation](value, read_scalar(self.text))
        # Commas part alternatives, as in a sweep, but not within a list.
        options = [self.text, *map(str.strip, re.split(r",(?![^\[]*\])", self.text))]
        is_named = _names_env if self.key == "env" else _is_written_as
        return any(is_named(value, text) for text in options) != (self.relation == "!=")


@dataclass(frozen=True)
class Listing:
    runs: list[StoredRun]
    named: list[str]  # The keys that were sorted or filtered by, or asked for.
    notes: list[str]

    def as_json(self) -> str:
        keys = self._differing()
        records = [
            _facts(run)
            | {"differences": {key: run.config[key] for key in keys if key in run.config}}
            | {key: _value(run, key) for key in self.named}
            for run in self.runs
        ]
        return to_json(records, indent=2, inf_nan_mode="strings").decode()

    def as_text(self, all_keys: bool) -> str:
        if not self.runs:
            return "No run matches."
        differing = [key for key in self._differing() if key not in _IN_OWN_COLUMNS]
        keys = (
            differing
            if all_keys or len(differing) <= _MOST_KEYS
            else self._varied(differing)[:_MOST_KEYS]
        )
        own = ["run", "status", "algo", "env", "seed", *map(column_name, keys), "steps", "score"]
        own += ["scored_by"] * any(_facts(run)["scored_by"] == "training" for run in self.runs)
        columns = list(dict.fromkeys([*own, *self.named]))
        rows = [[_cell(_value(run, key), key) for key in columns] for run in self.runs]
        lines = table([columns, *rows], indent="")
        if hidden := sum(column_name(key) not in columns for key in differing):
            lines.append(f"The runs also differ in {counted(hidden, 'key')}: see --all-keys.")
        return "\n".join(lines)

    def _differing(self) -> list[str]:
        keys = differing_keys([run.config for run in self.runs if run.status != "imported"])
        return [key for key in keys if key != "seed"]

    def _varied(self, keys: list[str]) -> list[str]:
        """What differs within one algorithm on one env, and so is not the choice of a recipe."""
        alike = defaultdict(list)
        for run in self.runs:
            alike[run.config.get("algo.name"), run.env_name].append(run.config)
        varied = {key for configs in alike.values() for key in differing_keys(configs)}
        keys = [key for key in keys if key in varied]
        return sorted(keys, key=lambda key: is_below(key, ("wandb", "launcher", "overwrite")))


def list_runs(
    paths: Sequence[Path],
    filters: Sequence[str],
    order: Sequence[str],
    reverse: bool,
    further: Sequence[str],
) -> Listing:
    conditions = [Condition.parse(text) for text in filters]
    named = list(dict.fromkeys([*(each.key for each in conditions), *order, *further]))
    runs, notes = find_runs(paths, named)
    known = {
        name
        for run in runs
        for name in (*_facts(run), *map(column_name, run.config), *run.logged_keys)
    }
    for key in named:
        if key not in known:
            raise ConfigError(f"no run has {key}. {suggest(key, known)}")
    runs = [run for run in runs if all(c.holds_for(_value(run, c.key)) for c in conditions)]
    runs.sort(key=lambda run: [_rank(_value(run, key), key) for key in (*order, "run")])
    if reverse:
        runs.reverse()
        runs.sort(key=lambda run: [_value(run, key) is None for key in order[:1]])  # Gaps go last.
    return Listing(runs, named, notes)


def _facts(run: StoredRun) -> dict[str, Any]:
    kind, score = "evaluation", final_return(run, "evaluation")
    if score is None:
        kind, score = "training", final_return(run, "training")
    is_scored = score is not None and not run.has_diverged
    return {
        "run": str(run.path),
        "status": run.status,
        "algo": run.config.get("algo.name"),
        "env": run.env_name,
        "seed": run.config.get("seed"),
        "steps": run.steps,
        "time": run.seconds,
        "score": score if is_scored else None,
        "scored_by": kind if is_scored else None,
    }


def _value(run: StoredRun, key: str) -> Any:
    """One of the table's own columns, the last value of a metric, or a config key's."""
    if key in (facts := _facts(run)):
        return facts[key]
    curve = run.curve(key)
    return float(curve.y[-1]) if curve else run.config.get(key.removeprefix("config."))


def _rank(value: Any, key: str) -> tuple[int, Any]:
    """Numbers first, and scores from the best down. `run/10` comes after `run/9`."""
    if _is_number(value):
        return 0, -value if key == "score" else value
    parts = re.split(r"(\d{1,18})", shown(value))
    return 1 + (value is None), [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _cell(value: Any, key: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, float) and (key in ("score", "time") or "/" in key):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if key == "steps" else shown(value)


def _names_env(name: str | None, text: str) -> bool:
    """`fetch_reach`, as one types it to train, names FetchReach-v4 too."""
    bare = re.sub(r"-v\d+$", "", name or "").lower()
    return text == name or text.replace("_", "").lower() == bare.replace("_", "")


def _is_written_as(value: Any, text: str) -> bool:
    if isinstance(value, list):
        return re.sub(r"[\s\"']", "", shown(value)) == re.sub(r"[\s\"']", "", text)
    return value == text or identity(value) == identity(read_scalar(text))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value
