"""Writes a difference out, for a terminal or for a pull request."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from ..text import code_span, printable
from .changes import Difference

# A line, and the commands that it is true of.
Item = tuple[str, Sequence[str]]


def describe_difference(difference: Difference, markdown: bool) -> str:
    quote = code_span if markdown else printable
    before, after = quote(difference.before), quote(difference.after)
    sections: dict[str, list[Item]] = {
        f"New code in {after}, which runs if you train it": _code(difference.new_code, quote),
        "Changed code": _code(difference.changed_code, quote),
        "Changed": [
            (f"{quote(change.key)}: {quote(change.before)} → {quote(change.after)}", commands)
            for change, commands in sorted(difference.changes.items())
        ],
        f"Only in {after}": [(quote(each), ()) for each in _folded(difference.added)],
        f"Only in {before}": [(quote(each), ()) for each in _folded(difference.removed)],
        "Not valid, and so not compared": [
            (f"in {quote(operand)}: {quote(error)}", commands)
            for (operand, error), commands in difference.invalid.items()
        ],
    }
    lines = [f"{'### ' if markdown else ''}Effective config: {before} → {after}"]
    if not any(sections.values()):
        lines += ["", "No difference."]
    unchecked = difference.unchecked | difference.new_code
    sections["Unchecked, because code is not imported"] = [
        (quote(key), ()) for key in dict.fromkeys(_section_of(key) for key, _ in unchecked)
    ]
    for title, items in sections.items():
        if items:
            lines += ["", *([f"#### {title}", ""] if markdown else [f"{title}:"])]
        for text, commands in items:
            lines.append(f"- {text}")
            lines += [f"    {'- ' if markdown else ''}{quote(x)}" for x in _folded(commands) if x]
    return "\n".join(lines)


def _code(code: dict[tuple[str, str], list[str]], quote: Callable[[str], str]) -> list[Item]:
    return [(f"{quote(key)}: {quote(path)}", commands) for (key, path), commands in code.items()]


def _section_of(key: str) -> str:
    return re.sub(r"\.(entry_point|_target_|name|id)$", "", key)


def _folded(commands: Sequence[str]) -> list[str]:
    """Turns the many pairs of an algorithm and an env into lines like `algo=a,b env=c,d`."""
    others, envs_of, algos_of = [], defaultdict(list), defaultdict(list)
    for command in commands:
        if pair := re.fullmatch(r"algo=(\S+) env=(\S+)", command):
            envs_of[pair[1]].append(pair[2])
        else:
            others.append(command)
    for algo, envs in envs_of.items():
        algos_of[",".join(envs)].append(algo)
    return [*others, *(f"algo={','.join(algos)} env={envs}" for envs, algos in algos_of.items())]
