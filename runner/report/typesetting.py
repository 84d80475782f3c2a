"""Tables as CSV and as LaTeX, in which users' text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

from ...envs.monitor import escape_cell

_LONGEST_UNBROKEN = 28  # Characters of the first column. Longer ones wrap.

_SYMBOLS = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "[": "{[}",  # After the end of a row, these two would be its options.
    "*": "{*}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "→": r"$\to$",
    "′": "$'$",
    "λ": r"$\lambda$",  # Which Unicode spells without the b.
}
_SYMBOLS |= {
    letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$"
    for letter in "αβγδεζηθικμνξπρστυφχψω"
}
# The combining accents that LaTeX has in every font encoding.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# With these the table compiles in any document, and uses booktabs and graphicx where it can.
_OPENING = r"""\begingroup
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}%
\providecommand{\resizebox}[3]{#3}%
\small\setlength{\tabcolsep}{4pt}\noindent
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"""


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(escape_cell, row) for row in rows)
    return text.getvalue()


def as_latex(header: Sequence[str], rows: Sequence[Sequence[str]], comment: str) -> str:
    """A `tabular` no wider than the line, for `\\input`.

    A row of one cell is a heading over those below it, and an empty row is a rule.
    """
    wraps = any(len(row[0]) > _LONGEST_UNBROKEN for row in rows if len(row) > 1)
    first = r"p{0.5\linewidth}" if wraps else "l"

    def line(row: Sequence[str]) -> str:
        cells = [latex_text(cell) for cell in row]
        if len(cells) == 1:
            return rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{cells[0]}}}}} \\"
        return r"\raggedright " * wraps + " & ".join(cells) + r" \\" if cells else r"\midrule"

    lines = [
        f"% {''.join(each if ' ' <= each <= '~' else ascii(each)[1:-1] for each in comment)}",
        _OPENING,
        rf"\begin{{tabular}}{{{first}{'r' * (len(header) - 1)}}}",
        r"\toprule",
        *map(line, [header, [], *rows]),
        r"\bottomrule",
        r"\end{tabular}}%",
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    """In ASCII. A character that pdfLaTeX has no glyph for is spelt as in Python: `\\u8ff7`."""
    parts = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", text))  # Or they make a dash.
    return "{}".join("".join(map(_latex_character, part)) for part in parts)


def _latex_character(character: str) -> str:
    if character in _SYMBOLS or " " <= character <= "~":
        return _SYMBOLS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return _SYMBOLS["\\"] + ascii(character)[2:-1]
