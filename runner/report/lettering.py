"""Makes users' text, in any script, legible in a figure."""

import textwrap
import unicodedata
from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager

_DEFAULT_FAMILY = "DejaVu Sans"


def font_families(texts: Iterable[str]) -> list[str]:
    """matplotlib's own font, then installed ones for the characters that it lacks."""
    found = (_family_with(character) for text in texts for character in text)
    return list(dict.fromkeys([_DEFAULT_FAMILY, *filter(None, found)]))


def wrapped(label: str, width: int) -> str:
    """On up to four lines. A character that no font has is spelt as in Python: `\\u8ff7`."""
    spelt = "".join(each if _family_with(each) else ascii(each)[1:-1] for each in label)
    return textwrap.fill(
        spelt, width * len(spelt) // (columns(spelt) or 1) or width, max_lines=4, placeholder="…"
    )


def columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


@cache
def _family_with(character: str) -> str | None:
    if not character.isprintable():
        return None
    upright = {
        font.name
        for font in font_manager.fontManager.ttflist
        # The Last Resort font has every character, as a box.
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    }
    families = [_DEFAULT_FAMILY, *sorted(upright, key=lambda name: ("Sans" not in name, name))]
    return next((family for family in families if _has(family, character)), None)


def _has(family: str, character: str) -> bool:
    try:
        file = font_manager.findfont(font_manager.FontProperties(family=[family]))
        return bool(font_manager.get_font(file).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # A font that FreeType cannot open has nothing to offer.
        return False
