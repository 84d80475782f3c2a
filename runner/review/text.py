"""Shows users' names and values so that they stay text, in a terminal and in Markdown."""

import json
import re
from collections.abc import Sequence


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def shown(value: object) -> str:
    """As JSON, but without the quotes around a word that cannot be taken for another type."""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_$][^\s\"]*", value)
    if is_word and value not in ("null", "true", "false"):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def code_span(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def columns(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    # One long value should not push every other row's last column off the screen.
    widths = [
        max((len(c) for c in col if len(c) <= 40), default=0) for col in zip(*cells, strict=True)
    ]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
