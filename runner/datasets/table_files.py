"""Opens a CSV or Parquet file: its columns' names, and then its rows a chunk at a time."""

import contextlib
import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from ...algos.data.dataset_checks import UnfitError
from ...common.imports import missing_extra
from ...contracts import ConfigError
from ..config.data_schema import DataConfig

_CHUNK_CELLS = 2**20
_HEAD_CHARACTERS = 2**22
_MOST_TITLE_LINES = 100


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    """Capitals count only where they tell two columns apart."""
    expression = ".*".join(map(re.escape, pattern.strip().split("*")))
    exact, loose = ([n for n in names if re.fullmatch(expression, n, f)] for f in (0, re.I))
    return exact or loose


class CsvFile:
    """Its header is the line, among the first, that has the most of the columns asked for."""

    unit = "line"

    def __init__(self, path: Path, config: DataConfig) -> None:
        self._path, self._config = path, config
        with self._explained(), path.open(encoding=config.encoding) as file:
            head = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
            lines = head.split("\n")
            candidates = [
                (_cells(line, separator), number, separator)
                for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1)
                for separator in ",;\t|"
            ]
        self.names, self._header, self._separator = max(candidates, key=lambda c: self._fit(c[0]))
        self._lines = len(lines) * path.stat().st_size / max(len(head.encode(config.encoding)), 1)

    def cells(self, names: Sequence[str]) -> float:
        """About how many these columns have."""
        return self._lines * len(names)

    def chunks(self, names: Sequence[str], as_text: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Each is indexed by its lines' numbers."""
        spare = len(self.names)  # Otherwise pandas would drop a line's surplus cells in silence.
        with (
            self._explained(),
            pd.read_csv(
                self._path,
                sep=self._separator,
                encoding=self._config.encoding,
                decimal=self._config.decimal,
                skiprows=self._header,
                names=range(spare + 1),
                index_col=False,
                dtype={self.names.index(name): "category" for name in as_text},
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=max(_CHUNK_CELLS // spare, 1),
            ) as reader,
        ):
            for chunk in reader:
                chunk.index += self._header + 1
                if (line := chunk[spare].first_valid_index()) is not None:
                    raise _surplus(line)
                used = chunk.dropna(how="all")[[self.names.index(name) for name in names]]
                yield used.set_axis(list(names), axis="columns")

    def _fit(self, cells: list[str]) -> tuple[int, int]:
        wanted = [*self._config.observations, *self._config.actions]
        words = [each for each in cells if any(map(str.isalpha, each))]
        return sum(bool(matching(each, cells)) for each in wanted) * (len(cells) > 1), len(words)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise UnfitError(
                f"is not in {self._config.encoding}. Set data.encoding, such as to cp1252 or "
                "utf-16, or save it as CSV in UTF-8."
            ) from None
        except (csv.Error, pd.errors.ParserError) as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise _surplus(line[1]) from None
            raise UnfitError(f"is no CSV file, or a damaged one: {str(error).strip()}") from None


def _surplus(line: object) -> UnfitError:
    return UnfitError(f"has more cells in line {line} than in its header. Is a comma unquoted?")


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.removeprefix("#")], delimiter=separator, skipinitialspace=True))
    return [each.strip() for each in cells]


class ParquetFile:
    unit = "row"

    def __init__(self, path: Path) -> None:
        try:
            import pyarrow.parquet
        except ImportError:
            raise missing_extra("parquet", "data.path") from None
        self._error = pyarrow.ArrowException
        with self._explained():
            self._file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
        self.names: list[str] = self._file.schema_arrow.names

    def cells(self, names: Sequence[str]) -> float:
        """A column of lists has several in a row."""
        facts = self._file.metadata
        groups = map(facts.row_group, range(facts.num_row_groups))
        columns = (each.column(at) for each in groups for at in range(facts.num_columns))
        counts = ((each.path_in_schema.partition(".list.")[0], each.num_values) for each in columns)
        return float(sum(count for name, count in counts if name in names))

    def chunks(self, names: Sequence[str], as_text: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Each is indexed by its rows' numbers, from 1."""
        first, width = 1, self.cells(names) / max(self._file.metadata.num_rows, 1)
        with self._explained():
            for batch in self._file.iter_batches(_CHUNK_CELLS // int(width + 1) + 1, columns=names):
                chunk = batch.to_pandas(ignore_metadata=True)
                chunk.index += first
                first += len(chunk)
                yield chunk

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (self._error, OSError) as error:
            raise UnfitError(f"is no Parquet file, or a damaged one: {error}") from None


def open_table(path: Path, config: DataConfig) -> CsvFile | ParquetFile:
    if path.suffix.lower() == ".parquet":
        return ParquetFile(path)
    try:
        return CsvFile(path, config)
    except LookupError:
        raise ConfigError(f"no encoding is called {config.encoding}.", "data.encoding") from None
