"""Combines the command line and an experiment's sweep into the overrides of each job."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hydra.core.override_parser.types import Override

from ...contracts import ConfigError
from ..config.folders import GROUPS
from ..config.overrides import MAX_JOBS, override_line, swept_lines
from ..config.sweep_schema import Interval, SearchConfig, SweepConfig

# Override lines by their keys.
Lines = dict[str, str]


@dataclass(frozen=True)
class Point:
    # All of a job's overrides, and the ones among them that set it apart.
    lines: list[str]
    swept: Lines


def without_typed_keys(sweep: SweepConfig, typed: Sequence[Override]) -> SweepConfig:
    """A value on the command line replaces an axis of the grid or of the search."""
    keys = {each.key_or_group for each in typed}
    search = sweep.search
    if search:
        space = {key: values for key, values in search.space.items() if _key(key) not in keys}
        search = replace(search, space=space) if space else None
    grid = {key: values for key, values in sweep.grid.items() if _key(key) not in keys}
    return replace(sweep, grid=grid, search=search)


def expand(sweep: SweepConfig, typed: Sequence[Override]) -> list[Point]:
    """For a search, the points are the corners of its space."""
    axes = _typed_axes(typed)
    swept_keys = [each.key_or_group for each, _ in axes if each.is_sweep_override()]
    _refuse_clashes(sweep, swept_keys)
    grid = [
        [{_key(key): override_line(key, value)} for value in values]
        for key, values in sweep.grid.items()
    ]
    corners = _corners(sweep.search) if sweep.search else [{}]
    combinations = math.prod(map(len, grid)) * math.prod(len(lines) for _, lines in axes)
    refuse_too_many(combinations * (sweep.search.trials if sweep.search else 1))

    def points() -> Iterator[Point]:
        for lines in itertools.product(*(lines for _, lines in axes)):
            given = {each.key_or_group: line for (each, _), line in zip(axes, lines, strict=True)}
            for parts in itertools.product(corners, _pairs(sweep.paired, given), *grid):
                setting = {key: line for part in parts for key, line in part.items()}
                swept = setting | {key: given[key] for key in swept_keys}
                yield Point([*setting.values(), *lines], swept)

    found = list(itertools.islice(points(), MAX_JOBS + 1))
    refuse_too_many(len(found))
    return found


def refuse_too_many(jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise ConfigError(f"a sweep may have at most {MAX_JOBS:,} jobs. Split it.")


def _key(written: str) -> str:
    return written.lstrip("+")


def _typed_axes(typed: Sequence[Override]) -> list[tuple[Override, list[str]]]:
    last = {each.key_or_group: each for each in typed}
    return [
        (each, swept_lines(each))
        for each in typed
        if last[each.key_or_group] is each or not each.is_sweep_override()
    ]


def _pairs(paired: list[dict[str, Any]], given: Lines) -> list[Lines]:
    """A typed group keeps the pairs that have that choice. Any other key is replaced in all."""
    pairs = [{_key(key): override_line(key, value) for key, value in p.items()} for p in paired]
    for group in GROUPS:
        if group in given:
            pairs = [pair for pair in pairs if pair.get(group) == given[group]] or pairs
    left = [tuple(item for item in pair.items() if item[0] not in given) for pair in pairs]
    return [dict(items) for items in dict.fromkeys(left)] or [{}]


def _corners(search: SearchConfig) -> list[Lines]:
    """The lowest and the highest corner, and enough others to try every choice once."""
    values = {key: _ends(each) for key, each in search.space.items()}
    return [
        {key: override_line(key, each[number % len(each)]) for key, each in values.items()}
        for number in range(max(map(len, values.values())))
    ]


def _ends(values: Interval | list[Any]) -> list[Any]:
    if isinstance(values, list):
        return values
    return [int(values.low), int(values.high)] if values.integer else [values.low, values.high]


def _refuse_clashes(sweep: SweepConfig, swept_keys: Sequence[str]) -> None:
    paired = [key for pair in sweep.paired for key in pair]
    space = sweep.search.space if sweep.search else {}
    for part, keys in (("grid", sweep.grid), ("paired", paired), ("search.space", space)):
        for key in keys:
            if _key(key).startswith(("hydra.", "hydra/", "sweep.")):
                raise ConfigError("this cannot be swept over.", f"sweep.{part}.{key}")
    for key, values in sweep.grid.items():
        if not values:
            raise ConfigError("it has no values. List some.", f"sweep.grid.{key}")
        if key in paired or key in space:
            raise ConfigError("it is swept twice. Keep one of the two.", f"sweep.grid.{key}")
    for key in space:
        if _key(key) in (*GROUPS, "seed", "algo.name", "env.id", "env.entry_point", "env.family"):
            raise ConfigError(
                "a search tunes the values of one setup. Choose this outside of the space.",
                f"sweep.search.space.{key}",
            )
    if space and (others := [k for k in (*sweep.grid, *paired, *swept_keys) if k != "seed"]):
        raise ConfigError(
            f"a search averages over seeds only, and {others[0]} is swept too. Give that one "
            "value, or move it to sweep.search.space.",
            "sweep.search",
        )
