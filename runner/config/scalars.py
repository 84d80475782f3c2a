"""What a value without quotes means, in a file and on the command line alike.

That is YAML 1.2's core schema, with `1_000`, `inf` and `nan` as numbers, and in any letter case.
"""

import math
import re
from collections.abc import Callable
from typing import Any

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_DIGITS = r"[0-9]+(_[0-9]+)*"
LONGEST_NUMBER = 400  # Python converts no integer of thousands of digits.
_WHOLE = re.compile(rf"[-+]?{_DIGITS}")
_IN_OTHER_BASE = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+")
_REAL = re.compile(rf"[-+]?({_DIGITS}(\.({_DIGITS})?)?|\.{_DIGITS})([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.?(inf|nan)", re.IGNORECASE)
# Numbers as they are written outside of programs. YAML takes them for text.
_IN_PROSE = re.compile(
    r"[-+]?(\d+,\d+([eE][-+]?\d+)?|\d{1,3}([,'\u2019\s]\d{3})+([.,]\d+)?"
    r"|\d{1,3}(\.\d{3})+(\.000|,\d+))|[\u2212\u2013]\.?\d[\d.]*([eE][-+]?\d+)?|[\d.]+[eE]\u2212\d+"
)
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(_\d{3})+(\.[\d_]*)?([eE].*)?")
_SPLIT_BY_COMMA = re.compile(r"[-+]?(0,0\d+(e.*)?|[1-9]\d{0,2},0\d+(\.\d*)?)")

HOW_TO_WRITE_NUMBERS = "Write numbers as in -0.5, 1000000 or 1_000_000"


class Spelled:
    """A value with the way it was written, on which its meaning depends under some keys."""

    text: str


class _Whole(Spelled, int):
    pass


class _Real(Spelled, float):
    pass


class _Word(Spelled, str):
    pass


def read_scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if len(text) > LONGEST_NUMBER:
        return text
    value: Spelled
    if _WHOLE.fullmatch(text):
        value = _Whole(text)
    elif _IN_OTHER_BASE.fullmatch(text):
        value = _Whole(text, 0)
    elif _REAL.fullmatch(text):
        value = _Real(text)
    elif _NOT_FINITE.fullmatch(text):
        value = _Real(text.replace(".", ""))
    elif text == "None" or _IN_PROSE.fullmatch(text):
        value = _Word(text)
    else:
        return text
    value.text = text
    is_usual = not isinstance(value, str) and text == scalar_text(value)
    return plain(value) if is_usual else value


def scalar_text(value: object) -> str:
    """A number, a truth value or null, in the form that every version of YAML reads alike."""
    if not isinstance(value, float):
        return "null" if value is None else str(value).lower()
    if not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    return str(value) if "." in str(value) else str(value).replace("e", ".0e")


def doubt_about(value: Spelled) -> str | None:
    """Why a value cannot be taken as it is where no type says what it is, and what to write."""
    text = value.text
    if text == "None":
        return "None is text in YAML. Write null for no value, or 'None' for the text."
    overflows = isinstance(value, float) and math.isinf(value) and not _NOT_FINITE.fullmatch(text)
    is_odd = "_" in text.partition(".")[0] and not _THOUSANDS.fullmatch(text)
    if isinstance(value, str) or overflows or is_odd:
        return f"{text} may be a number or text. {HOW_TO_WRITE_NUMBERS}, and text in quotes."
    return None


def doubt_about_comma(before: str, after: str) -> str | None:
    """For two values with only a comma between them, which may be one: [1,024] or 0,001."""
    if not _SPLIT_BY_COMMA.fullmatch(text := f"{before},{after}"):
        return None
    return (
        f"{text} may be one number or two. {HOW_TO_WRITE_NUMBERS}, and a space after a comma "
        "that parts two."
    )


def plain(tree: Any) -> Any:
    """A copy with Python's own numbers and text."""
    return _converted(tree, lambda value: type(value).__bases__[-1](value))


def as_text(tree: Any) -> Any:
    """A copy with each number as the text that it was written as."""
    return _converted(tree, lambda value: value.text)


def _converted(tree: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _converted(value, convert) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [_converted(value, convert) for value in tree]
    return convert(tree) if isinstance(tree, Spelled) else tree
