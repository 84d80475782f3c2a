"""The effective difference between two operands."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...contracts import ConfigError
from ..text import shown
from ..user_code.named import named_code
from .operands import Operand
from .reviewer import Settings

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
    for command in {**before.jobs, **after.jobs}:
        old, new = before.jobs.get(command, {}), after.jobs.get(command, {})
        if old and new:
            _compare_jobs(difference, command, old, new)
        elif old and command not in after.errors:
            difference.removed.append(command)
        elif new and command not in before.errors:
            difference.added.append(command)
        known = {each for settings in old.values() for each in named_code(settings)}
        for code in dict.fromkeys(each for job in new.values() for each in named_code(job)):
            if code not in known:
                difference.new_code.setdefault(code, []).append(command)
            elif old != new or not command:
                difference.unchecked.setdefault(code, []).append(command)
    return difference


def _compare_jobs(
    difference: Difference, command: str, old: dict[str, Settings], new: dict[str, Settings]
) -> None:
    """Jobs are paired by their labels, and the rest in their order."""
    gone, come = [x for x in old if x not in new], [x for x in new if x not in old]
    pairs = [*((label, label) for label in old if label in new), *zip(gone, come, strict=False)]
    difference.removed += [f"{command} {label}".strip() for label in gone[len(come) :]]
    difference.added += [f"{command} {label}".strip() for label in come[len(gone) :]]
    altered = defaultdict(list)
    for old_label, label in pairs:
        for change in _changes(old[old_label], new[label]):
            altered[change].append(f"{command} {label}".strip())
    for change, jobs in altered.items():
        difference.changes.setdefault(change, []).extend(
            [command] if len(jobs) == len(pairs) else jobs
        )


def _changes(old: Settings, new: Settings) -> Iterator[Change]:
    for key in {**old, **new}:
        before, after = (shown(each[key]) if key in each else ABSENT for each in (old, new))
        if before != after:
            yield Change(key, before, after)
