"""The effective difference between two operands."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ...contracts import ConfigError, T
from ..text import shown
from ..user_code.named import named_code
from .operands import Effect, Operand
from .reviewer import Settings

if TYPE_CHECKING:
    from .pairings import Pairings

ABSENT = "(no such key)"


class Change(NamedTuple):
    key: str
    before: str
    after: str


@dataclass
class Difference:
    """Each finding with the commands, or the jobs of a command, that it is true of."""

    before: str
    after: str
    changes: dict[Change, list[str]] = field(default_factory=dict)
    # A section, "env" or "algo", and the file or import path whose code has changed.
    changed_code: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # A key and the import path that it names.
    new_code: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    unchecked: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    # An operand's name and its error.
    invalid: dict[tuple[str, str], list[str]] = field(default_factory=dict)


def compare(before: Operand, after: Operand) -> Difference:
    if ("" in before.jobs) != ("" in after.jobs):
        raise ConfigError(
            f"{before.name} and {after.name} cannot be compared. Give two runs or files, or else "
            "two revisions or conf folders."
        )
    difference = Difference(before.name, after.name)
    for operand in (before, after):
        for command, error in operand.errors.items():
            difference.invalid.setdefault((operand.name, error), []).append(command)
    pairings = functools.cache(_make_pairings)
    for command in {**before.jobs, **after.jobs}:
        old, new = before.jobs.get(command, {}), after.jobs.get(command, {})
        is_pair = command.startswith("algo=")
        if is_pair and (_are_alike(old, new) or not _may_run(pairings(), old, new)):
            continue
        if old and new:
            _compare_jobs(difference, command, old, new)
        elif old and command not in after.errors:
            difference.removed.append(command)
        elif new and command not in before.errors:
            difference.added.append(command)
        known = {each for job in old.values() for each in named_code(job.settings)}
        for code in dict.fromkeys(
            each for job in new.values() for each in named_code(job.settings)
        ):
            if code not in known:
                difference.new_code.setdefault(code, []).append(command)
            elif not (command and _are_alike(old, new)):
                difference.unchecked.setdefault(code, []).append(command)
    return difference


def _are_alike(old: dict[str, Effect], new: dict[str, Effect]) -> bool:
    return old.keys() == new.keys() and not any(
        [*_changes(job.settings, new[label].settings)] or _changed_code(job, new[label])
        for label, job in old.items()
    )


def _make_pairings() -> "Pairings":
    from .pairings import Pairings  # It imports Gymnasium, which most diffs can do without.

    return Pairings()


def _may_run(pairings: "Pairings", *sides: dict[str, Effect]) -> bool:
    jobs = (job for side in sides for job in side.values())
    return any(job.config and pairings.may_run(job.config, job.code["env"]) for job in jobs)


def _changed_code(old: Effect, new: Effect) -> list[tuple[str, str]]:
    return [(key, at) for key, each in old.code.items() for at in each.changes_to(new.code[key])]


def _compare_jobs(
    difference: Difference, command: str, old: dict[str, Effect], new: dict[str, Effect]
) -> None:
    """Jobs are paired by their labels, and the rest in their order."""
    gone, come = [x for x in old if x not in new], [x for x in new if x not in old]
    pairs = [*((label, label) for label in old if label in new), *zip(gone, come, strict=False)]
    difference.removed += [f"{command} {label}".strip() for label in gone[len(come) :]]
    difference.added += [f"{command} {label}".strip() for label in come[len(gone) :]]
    jobs = {f"{command} {label}".strip(): (old[was], new[label]) for was, label in pairs}
    values = {name: _changes(a.settings, b.settings) for name, (a, b) in jobs.items()}
    _note(difference.changes, command, values)
    _note(
        difference.changed_code,
        command,
        {name: _changed_code(*both) for name, both in jobs.items()},
    )


def _note(findings: dict[T, list[str]], command: str, by_job: Mapping[str, Iterable[T]]) -> None:
    """What is true of all of a command's jobs is said of the command."""
    altered = defaultdict(list)
    for job, found in by_job.items():
        for each in found:
            altered[each].append(job)
    for each, jobs in altered.items():
        findings.setdefault(each, []).extend([command] if len(jobs) == len(by_job) else jobs)


def _changes(old: Settings, new: Settings) -> Iterator[Change]:
    for key in {**old, **new}:
        before, after = (shown(each[key]) if key in each else ABSENT for each in (old, new))
        if before != after:
            yield Change(key, before, after)
