"""What can be chosen, with each file's opening comment as its description."""

import itertools
import textwrap
from collections.abc import Sequence
from pathlib import Path

from ..config.folders import GROUPS, choices, index_files
from ..config.yaml_files import read_text
from ..text import table


def describe(folders: Sequence[Path]) -> str:
    files = index_files(folders)
    sections = []
    for group in GROUPS:
        rows = [(name, _summary(files.get(f"{group}/{name}"))) for name in choices(files, group)]
        sections.append("\n".join([f"{_prefix(group)}NAME", *table(rows)]))
    return "\n\n".join(sections)


def describe_briefly(folders: Sequence[Path]) -> str:
    files = index_files(folders)
    lines = ["choices (`drillbook list` describes them, and docs/config.md every key):"]
    for group in GROUPS:
        names = ", ".join(choices(files, group))
        lines += textwrap.wrap(
            names, 80, initial_indent=f"  {_prefix(group):<14}", subsequent_indent=" " * 16
        )
    return "\n".join(lines)


def _prefix(group: str) -> str:
    return f"+{group}=" if group == "experiment" else f"{group}="


def _summary(path: Path | None) -> str:
    lines = read_text(path).splitlines() if path else []
    comment = (line.lstrip("# ") for line in itertools.takewhile(lambda x: x[:1] == "#", lines))
    words = " ".join(each for each in comment if not each.startswith(("@", "yaml-language-server")))
    return textwrap.shorten(words, 110, placeholder=" …")
