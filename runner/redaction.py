"""Keeps the values of `${oc.env:NAME}`, which may be secrets, out of whatever is written."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import quote, quote_plus

_NAME = re.compile(r"""\$\{\s*oc\.env\s*:[\s\\'"]*([^\s\\'",}]+)""")
_WORDS = re.compile(r"[a-z_]+")  # A key like this is a name in a program, whatever it contains.
_SHORTEST = 4  # Anything shorter is no secret, and stands in every text.


def variables_in(*configs: object) -> set[str]:
    """The environment variables that documents or overrides refer to."""
    return set(_NAME.findall(repr(configs)))


class Secrets:
    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = set(names)

    def redacted(self, text: str) -> str:
        """With references in place of the values, however a message has spelled them."""
        references = {
            spelling: reference
            for reference, value in self._values().items()
            for spelling in _spellings(value)
        }
        return _replaced(text, references)

    def concealed(self, state: Any, lessons: Sequence[object]) -> Any:
        """A state as a checkpoint may hold it. A lesson's number stands for its options."""
        references = {value: reference for reference, value in self._values().items()}

        def conceal(value: Any) -> Any:
            if _is_start(value) and repr(value["options"]) == repr(lessons[value["lesson"]]):
                return value | {"options": None}
            return _replaced(value, references) if isinstance(value, str) else value

        return _mapped(conceal, state) if self.names else state

    def revealed(self, state: Any, lessons: Sequence[object]) -> Any:
        values = self._values()

        def reveal(value: Any) -> Any:
            if _is_start(value) and value["options"] is None:
                return value | {"options": lessons[value["lesson"]]}
            return _replaced(value, values) if isinstance(value, str) else value

        return _mapped(reveal, state) if self.names else state

    def _values(self) -> dict[str, str]:
        values = {f"${{oc.env:{name}}}": os.environ.get(name, "") for name in sorted(self.names)}
        return {reference: value for reference, value in values.items() if len(value) >= _SHORTEST}


# Those of every config that this process has run. Its messages are cleared of them.
KNOWN_SECRETS = Secrets()


def _spellings(value: str) -> set[str]:
    escaped = (repr(value)[1:-1], repr(os.fsencode(value))[2:-1], json.dumps(value)[1:-1])
    in_urls = (quote(os.fsencode(value)), quote_plus(os.fsencode(value)))
    lines = (line.strip() for line in value.splitlines())
    return {each for each in (value, *escaped, *in_urls, *lines) if len(each) >= _SHORTEST}


def _replaced(text: str, replacements: dict[str, str]) -> str:
    if not replacements:
        return text
    # A replacement that is already there matches itself, so a second pass changes nothing.
    choices = sorted({*replacements, *filter(_NAME.match, replacements.values())}, key=len)
    pattern = "|".join(map(re.escape, reversed(choices)))
    return re.sub(pattern, lambda found: replacements.get(found[0], found[0]), text)


def _is_start(value: Any) -> bool:
    """Whether it is the stored form of an `EpisodeStart` in a lesson."""
    is_start = isinstance(value, dict) and {"seed", "options", "lesson"} <= value.keys()
    return is_start and value["lesson"] is not None


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    value = change(value)
    if isinstance(value, dict):
        return {
            key if _WORDS.fullmatch(str(key)) else _mapped(change, key): _mapped(change, each)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        items = [_mapped(change, each) for each in value]
        return items if isinstance(value, list) else tuple(items)
    return value
