"""Finds the commands, programs and configs in the README, the manual and the examples."""

import ast
import re
import textwrap
from dataclasses import dataclass

from running import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))

_FENCE = re.compile(r"^ *(```+|~~~+) *(\w*).*\n((?s:.*?))^ *\1 *$", re.MULTILINE)
_SPAN = re.compile(r"`([^`]+)`")
_COMMAND = re.compile(r"(\w+=\S* )*(drillbook|python3?|mpiexec|srun) ")
_CALL = re.compile(r"drillbook\.\w+\(")
_SAVED = re.compile(r"Save this as `([^`]+)`:\s*\Z")


@dataclass(frozen=True)
class Snippet:
    page: str
    line: int
    # A block's language, or "overrides" for a table's cell that completes `drillbook train`.
    language: str
    text: str
    heading: str = ""
    is_block: bool = False
    # The file that the page tells its reader to put it in.
    saved_as: str | None = None

    @property
    def place(self):
        return f"{self.page}:{self.line}"


def snippets_of(page, text):
    def at(position, language, code, **more):
        headings = re.findall(r"^#+ (.*)", prose[:position], re.MULTILINE) or [""]
        return Snippet(
            page, text.count("\n", 0, position) + 1, language, code, headings[-1], **more
        )

    prose = _FENCE.sub(lambda block: re.sub(".", " ", block[0]), text)
    assert not re.search("```|~~~", prose), f"{page} leaves a block open"
    assert not re.search(rf"^ {{4,}}{_COMMAND.pattern}", prose, re.MULTILINE), f"{page}: fence it"
    for block in _FENCE.finditer(text):
        saved = _SAVED.search(text, 0, block.start())
        code = textwrap.dedent(block[3])
        yield at(block.start(), block[2], code, is_block=True, saved_as=saved and saved[1])
    for span in _SPAN.finditer(prose):
        code = " ".join(span[1].split())
        if _COMMAND.match(code):
            yield at(span.start(), "sh", code)
        elif _CALL.match(code):
            yield at(span.start(), "python", code)
        elif _column_at(prose, span.start()) == "Overrides":
            yield at(span.start(), "overrides", code)


def _column_at(prose, position):
    *earlier, row = prose[:position].rpartition("\n\n")[2].split("\n")
    if not (earlier and row.startswith("|")):
        return None
    titles = next(line for line in [*earlier, row] if line.startswith("|")).split("|")
    return titles[len(re.findall(r"(?<!\\)\|", row))].strip()


def example_commands(path):
    """Those in its docstring, which are run from its folder."""
    docstring = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
    for command in re.findall(r"drillbook [a-z]+ .*", docstring):
        yield Snippet(f"examples/{path.name}", 1, "sh", f"cd examples && {command}")


def all_snippets():
    for page in PAGES:
        yield from snippets_of(page.relative_to(ROOT).as_posix(), page.read_text(encoding="utf-8"))
    for path in EXAMPLES:
        yield from example_commands(path)
