"""Shows users' names and values so that they stay text, in a terminal and in Markdown."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence

from tabulate import tabulate

_WIDEST_CELL = 60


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


def table(rows: Iterable[Sequence[str]], indent: str = "  ", align: str = "left") -> list[str]:
    """Its lines. A long cell wraps, so that it does not push the last column off the screen."""
    # Not by tabulate's `maxcolwidths`, which reads text such as 4,096 or False as a value.
    wrap = textwrap.TextWrapper(_WIDEST_CELL, break_long_words=False, break_on_hyphens=False).fill
    cells = [[*(wrap(printable(each)) for each in row), printable(last)] for *row, last in rows]
    text = tabulate(cells, tablefmt="plain", stralign=align, disable_numparse=True) if cells else ""
    return [indent + line for line in text.splitlines()]


def counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
