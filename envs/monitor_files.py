"""Read monitor files, also damaged ones and ones that went through a spreadsheet."""

import contextlib
import csv
import io
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd
from pydantic_core import from_json

from .monitor import COLUMNS, unescape_cell

SUFFIXES = ("monitor.csv", "monitor.json")
MAX_BYTES = 2**29  # About twenty million episodes.
_MOST_LINES_NAMED = 20

_LINE_END = re.compile(r"\r*\n|\r")  # Python's csv module on Windows can write CR CR LF.
_DELIMITERS = ",;\t"
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|nan)", re.IGNORECASE | re.ASCII)
_LENGTH = re.compile(r"\d{1,15}([.,]0+)?", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'\s]\d{3})+([.,]\d+)?")
# A spreadsheet splits the JSON comment into cells and doubles its quotes, so it is JSON no more.
_T_START = re.compile(r't_start"*:\s*(\d+(?:\.\d+)?(?:e[-+]?\d+)?)')
_ENV_ID = re.compile(r'env_id"*:\s*"+((?:[^"\\\n]|\\.)+)"')


class LoadMonitorResultsError(Exception):
    """There are no monitor files, or one cannot be understood."""


@dataclass(frozen=True)
class MonitorFile:
    path: Path
    t_start: float | None
    env_id: str | None
    episodes: pd.DataFrame
    bad_lines: list[int]

    @property
    def damage(self) -> str:
        """Says which lines were left out."""
        return describe_damage(self.path, self.bad_lines)


def describe_damage(path: Path, bad_lines: Sequence[int]) -> str:
    named = ", ".join(map(str, bad_lines[:_MOST_LINES_NAMED]))
    if len(bad_lines) > _MOST_LINES_NAMED:
        named += f" and {len(bad_lines) - _MOST_LINES_NAMED:,} more"
    return f"{path}: skipped damaged line{'s' * (len(bad_lines) > 1)} {named}"


def is_monitor_name(name: str) -> bool:
    # macOS copies a file's attributes to other systems as ._NAME.
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def get_monitor_files(path: str | PathLike[str]) -> list[str]:
    """The `*monitor.csv` and `*monitor.json` files directly in a folder."""
    return sorted(str(file) for file in Path(path).glob("*") if is_monitor_name(file.name))


def load_results(path: str | PathLike[str]) -> pd.DataFrame:
    """The episodes of a folder's monitor files, or of one file, in the order that they ended.

    The columns are `index` (the episode's place in its file), `r`, `l`, `t` (seconds since the
    earliest start) and any others in the files. A warning lists each file's damaged lines.
    """
    names = [str(path)] if Path(path).is_file() else get_monitor_files(path)
    if not names:
        raise LoadMonitorResultsError(f"{path} holds no *monitor.csv or *monitor.json file.")
    files = [read_monitor_file(Path(name)) for name in names]
    for file in files:
        if file.bad_lines:
            warnings.warn(file.damage, stacklevel=2)
    return merge_episodes(files)


def merge_episodes(files: Sequence[MonitorFile]) -> pd.DataFrame:
    """Put the files' episodes on one clock. A file that names no start gets the earliest."""
    start = min((file.t_start for file in files if file.t_start is not None), default=0.0)
    frames = [
        file.episodes.assign(t=file.episodes["t"] + ((file.t_start or start) - start))
        for file in files
    ]
    filled = [frame for frame in frames if len(frame)]  # Empty frames would blur the dtypes.
    return pd.concat(filled or frames).sort_values("t", kind="stable").reset_index()


def read_monitor_file(path: Path) -> MonitorFile:
    if not path.is_file():
        raise LoadMonitorResultsError(f"{path} is not a file, or is a link that leads to none.")
    if path.stat().st_size > MAX_BYTES:
        raise LoadMonitorResultsError(f"{path} is over {MAX_BYTES >> 20} MiB. Split it.")
    lines = _LINE_END.split(path.read_bytes().decode("utf-8-sig", errors="replace"))
    text = "\n".join(lines)
    read = _read_json_lines if text.lstrip().startswith("{") else _read_table
    episodes, bad_lines = read(path, lines)
    t_start, env_id = _T_START.search(text), _ENV_ID.search(text)
    return MonitorFile(
        path,
        t_start=float(t_start[1]) if t_start else None,
        env_id=_json_text(env_id[1]) if env_id and env_id[1] != "None" else None,
        episodes=episodes.astype({"r": float, "l": int, "t": float}),
        bad_lines=bad_lines,
    )


def _json_text(escaped: str) -> str:
    """What stood between the quotes of a JSON string. A typed backslash stays one."""
    with contextlib.suppress(ValueError):
        return str(from_json(f'"{escaped}"'))
    return escaped


def _read_json_lines(path: Path, lines: list[str]) -> tuple[pd.DataFrame, list[int]]:
    episodes, bad_lines = [], []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if "t_start" in record:
                continue
            is_good = _is_episode(*(str(record[column]) for column in COLUMNS))
        except (ValueError, KeyError, TypeError, RecursionError):
            is_good = False
        if is_good:
            episodes.append(record)
        else:
            bad_lines.append(number)
    return pd.DataFrame(episodes, columns=None if episodes else COLUMNS), bad_lines


def _read_table(path: Path, lines: list[str]) -> tuple[pd.DataFrame, list[int]]:
    if all(not line.strip() or line.startswith("#") for line in lines):
        return pd.DataFrame(columns=COLUMNS), []
    header_line, delimiter, names = _find_header(path, lines)
    places = [names.index(column) for column in COLUMNS]
    # Text takes a tenth of the memory that lists of cells would.
    table, bad_lines = io.StringIO(), []
    good_rows = csv.writer(table, delimiter=";")
    good_rows.writerow(map(unescape_cell, names))
    decimal_marks: dict[str, int] = {}  # The first line that uses each.
    for number, cells in _rows(lines, header_line, delimiter):
        if len(cells) < len(names) or any(cells[len(names) :]):
            bad_lines.append(number)
            continue
        for place in places:
            cells[place] = cells[place].replace("−", "-")  # Some locales write a real minus sign.
        numbers = [cells[place] for place in places]
        if grouped := _grouped_number(delimiter, *numbers):
            raise LoadMonitorResultsError(
                f"{path}, line {number}: {grouped!r} has a thousands separator. "
                "Save the numbers without them."
            )
        if not _is_episode(*numbers):
            bad_lines.append(number)
            continue
        good_rows.writerow(map(unescape_cell, cells[: len(names)]))
        for mark in {".", ","}.intersection("".join(numbers)):
            decimal_marks.setdefault(mark, number)
    if len(decimal_marks) > 1:
        raise LoadMonitorResultsError(
            f"{path}: numbers have a point on line {decimal_marks['.']} and a comma on line "
            f"{decimal_marks[',']}. Save them with one decimal mark and no thousands separators."
        )
    table.seek(0)
    # pandas finds each column's type, as it does for Stable-Baselines3's reader.
    decimal = next(iter(decimal_marks), ".")
    return pd.read_csv(table, sep=";", decimal=decimal, low_memory=False), bad_lines


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line that names the columns, its delimiter, and the names."""
    for number, line in enumerate(lines, start=1):
        for delimiter in _DELIMITERS:
            try:
                (cells,) = csv.reader([line.rstrip(delimiter)], delimiter=delimiter)
            except csv.Error:
                continue
            names = [name.strip(' "') for name in cells]
            names = [name.lower() if name.lower() in COLUMNS else name for name in names]
            if set(COLUMNS) <= set(names):
                return number, delimiter, names
    raise LoadMonitorResultsError(
        f"{path}: no line names the columns r, l and t. "
        "Put the line r,l,t above the episodes, and save the file as CSV in UTF-8."
    )


def _rows(lines: list[str], header_line: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that isn't blank. An unreadable one has no cells."""
    done = header_line
    while done < len(lines):
        # A quoted cell may span lines. A reader per row keeps a stray quote from eating the rest.
        rest = (lines[index] + "\n" for index in range(done, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:
            done += 1
            yield done, []
            continue
        if any(cells):
            yield done + 1, cells
        done += reader.line_num


def _is_episode(episode_return: str, length: str, seconds: str) -> bool:
    return bool(
        _NUMBER.fullmatch(episode_return)
        and _LENGTH.fullmatch(length)
        and _NUMBER.fullmatch(seconds)
        and seconds[-1].isdigit()  # A return may be inf or nan; a time may not.
    )


def _grouped_number(delimiter: str, episode_return: str, length: str, seconds: str) -> str | None:
    """A number with thousands separators. To skip such rows would drop just the large ones."""
    suspects = [cell for cell in (episode_return, seconds) if not _NUMBER.fullmatch(cell)]
    for cell in (length, *suspects):
        is_spliced = delimiter == "," and set(cell) <= set("-.0123456789")
        if _GROUPED.fullmatch(cell) and not is_spliced:
            return cell
    return None
