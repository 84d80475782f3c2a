"""Writes generated Markdown between the markers of a page in docs/."""

from pathlib import Path

from measurement import BenchmarkError

DOCS = Path(__file__).resolve().parents[1] / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def fill(page, marker, markdown):
    begin, end = f"<!-- {marker}:begin -->", f"<!-- {marker}:end -->"
    before, _, rest = (DOCS / page).read_text(encoding="utf-8").partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise BenchmarkError(f"docs/{page} needs the lines {begin} and {end} to hold a table.")
    (DOCS / page).write_text(f"{before}{begin}\n{markdown}\n{end}{after}", encoding="utf-8")
