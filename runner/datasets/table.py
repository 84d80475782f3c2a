"""Reads a table with a row for each step into episodes, a chunk of rows at a time.

What an episode's last step led to is in `data.next_observations`, or in a closing row that has no
action and no reward. A termination needs neither. Failing all that, the last row closes it.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from ...algos.data.dataset_checks import Arrays, UnfitError
from ...contracts import Array
from ..config.data_schema import DataConfig
from .contents import Contents, GrowingArrays, check_room
from .table_columns import CellError, as_labels, as_numbers, as_times, choose_columns
from .table_files import open_table

_LEARNED_FROM = ("observations", "actions", "reward", "next_observations")
_FLAGS = ("terminated", "truncated")


def read_table(path: Path, config: DataConfig, needs_rewards: bool) -> Contents:
    file = open_table(path, config)
    columns = choose_columns(file.names, config, needs_rewards)
    check_room(4 * sum(file.cells(columns.get(key, [])) for key in _LEARNED_FROM[:3]))
    episodes = _Episodes(columns, config.decimal, file.unit)
    names = [*dict.fromkeys(name for own in columns.values() for name in own)]
    for chunk in file.chunks(names, as_text=columns.get("episode", [])):
        if len(chunk):
            episodes.add(chunk)
    return episodes.finish()


class _Episodes:
    """A row's meaning depends on the next one, so each chunk's last row waits for the next chunk.

    Rows are arrays under the keys of `data`, and under `place`, `is_first` and `is_blank`.
    """

    def __init__(self, columns: dict[str, list[str]], decimal: str, unit: str) -> None:
        self._columns, self._decimal, self._unit = columns, decimal, unit
        self._waiting: Arrays = {}
        self._joined = GrowingArrays()
        self._steps = 0
        # The labels of the episodes that have ended, to look up and in their order.
        self._ended: set[str] = set()
        self._labels: list[Array] = []

    def add(self, chunk: pd.DataFrame) -> None:
        rows = self._parsed(chunk)
        if any(each.shape[1:] != rows[key].shape[1:] for key, each in self._waiting.items()):
            raise UnfitError(f"has lists of another length from {self._unit} {chunk.index[0]} on.")
        if self._waiting:
            rows = {key: np.concatenate([self._waiting[key], each]) for key, each in rows.items()}
        else:
            rows["is_first"][0] = True
        is_last = self._find_ends(rows)
        self._waiting = {key: each[-1:].copy() for key, each in rows.items()}
        self._take(rows, is_last)

    def finish(self) -> Contents:
        if self._waiting:
            self._take({k: v.repeat(2, 0) for k, v in self._waiting.items()}, np.ones(1, bool))
        if not self._steps:
            raise UnfitError("has no steps: an episode needs two rows, or one that terminates it.")
        arrays = self._joined.arrays()
        arrays["lengths"] = np.diff(arrays.pop("ends"), prepend=0)
        labels = np.concatenate(self._labels) if self._labels else None
        return Contents(arrays, labels=labels, columns=self._columns)

    def _parsed(self, chunk: pd.DataFrame) -> Arrays:
        columns, count = self._columns, len(chunk)
        rows = {"place": chunk.index.to_numpy(), "is_first": np.zeros(count, bool)}
        if "episode" in columns:
            rows["episode"] = as_labels(chunk[columns["episode"][0]])
        for key in (each for each in columns if each != "episode"):
            convert = as_times if key == "time" else as_numbers
            try:
                rows[key] = np.hstack(
                    [convert(chunk[name], self._decimal) for name in columns[key]]
                )
            except CellError as error:
                raise self._error(rows, *error.args) from None
        for key in _FLAGS:
            flags = np.nan_to_num(rows[key][:, 0]) if key in rows else np.zeros(count)
            cause = f"{columns.get(key, [key])[0]} is neither true nor false, nor 1 or 0."
            self._refuse(rows, (flags != 0) & (flags != 1), cause)
            rows[key] = flags == 1
        done = np.hstack([rows[key] for key in ("actions", "reward") if key in rows])
        return rows | {"is_blank": np.isnan(done).all(1)}

    def _find_ends(self, rows: Arrays) -> Array:
        """Whether each row but the last ends its episode. A closing row takes over the flags."""
        has_labels, closes = "episode" in rows, rows["is_blank"][1:]
        goes_on = rows["episode"][1:] == rows["episode"][:-1] if has_labels else True
        for key in _FLAGS:
            rows[key][1:] |= rows[key][:-1] & closes & goes_on
        is_flagged: Array = (rows["terminated"] | rows["truncated"])[:-1] & ~closes
        is_last = ~np.asarray(goes_on) if has_labels else is_flagged
        rows["is_first"][1:] = is_last
        if has_labels:
            cause = f"{self._columns['episode'][0]} is empty. Name the episode in every row."
            self._refuse(rows, rows["episode"] == "", cause)
        self._check_order(rows, ~is_last)
        cause = "the episode is marked as ended, and has further rows. Is a row misplaced?"
        self._refuse(rows, is_flagged & ~is_last, cause)
        return is_last

    def _check_order(self, rows: Arrays, goes_on: Array) -> None:
        def refuse(is_wrong: Array, cause: str | Callable[[int], str]) -> None:
            self._refuse(rows, np.append(False, is_wrong & goes_on), cause)

        def change(key: str, at: int) -> str:
            before, after = rows[key][at - 1 : at + 1, 0]
            return f"{self._columns[key][0]} goes from {before:.15g} to {after:.15g}"

        if "step" in rows:
            gaps = np.diff(rows["step"][:, 0])
            refuse(
                (gaps != 1) & ~(np.isnan(gaps) & rows["is_blank"][1:]),
                lambda at: (
                    f"{change('step', at)}, so rows are out of order, repeated or missing. Sort "
                    "them, and name the episodes' column as data.episode. A column that only "
                    "rises is data.time, with data.step=''."
                ),
            )
        if "time" in rows:
            cause = (
                f"{self._columns['time'][0]} does not rise, so rows are out of order. Sort them."
            )
            refuse(~(np.diff(rows["time"][:, 0]) > 0), cause)
        if (after := rows.get("next_observations")) is not None:
            if after.shape != (seen := rows["observations"]).shape:
                raise UnfitError(
                    f"has {seen.shape[1]} numbers in data.observations, and {after.shape[1]} in "
                    "data.next_observations."
                )
            differs = np.abs(after[:-1] - seen[1:]) > 1e-4 * np.abs(seen[1:])
            cause = (
                "the row before led to another observation, so rows are out of order or missing."
            )
            refuse(differs.any(1), cause)

    def _take(self, rows: Arrays, is_last: Array) -> None:
        """All rows but the last."""
        rows = {key: each[:-1] for key, each in rows.items()}
        closes = is_last & rows["is_blank"]
        for key in (each for each in _LEARNED_FROM if each in rows):
            self._check_finite(rows, key, ~closes | (key == "observations"))

        has_next = "next_observations" in rows
        is_step = ~closes & (~is_last | rows["terminated"] | has_next)
        is_kept = is_step | ~rows["is_first"]  # A lone row that is no step makes no episode.
        if "episode" in rows:
            self._end_episodes(rows, is_last)
            cause = "it is the episode's only row, and so leads nowhere. Mend its name, or drop it."
            self._refuse(rows, ~is_kept, cause)
        adds_final = is_last & is_step
        counts = is_kept + adds_final.astype(int)
        observations = rows["observations"].astype(np.float32).repeat(counts, 0)
        if has_next:
            observations[counts.cumsum()[adds_final] - 1] = rows["next_observations"][adds_final]
        pieces = {
            "observations": observations,
            "actions": rows["actions"][is_step].astype(np.float32),
        }
        if "reward" in rows:
            pieces["rewards"] = rows["reward"][is_step].astype(np.float32)
        pieces["ends"] = self._steps + is_step.cumsum()[is_last & is_kept]
        self._joined.add(pieces | {"terminated": rows["terminated"][is_last & is_kept]})
        self._steps += int(is_step.sum())

    def _check_finite(self, rows: Arrays, key: str, is_needed: Array) -> None:
        is_wrong: Array = ~(np.abs(rows[key]) <= np.finfo(np.float32).max) & is_needed[:, None]

        def cause(at: int) -> str:
            names = self._columns[key]
            name = names[is_wrong[at].argmax()] if len(names) == is_wrong.shape[1] else key
            return f"{name} is empty, NaN or infinite. Fill it in, or drop the episode."

        self._refuse(rows, np.asarray(is_wrong.any(1)), cause)

    def _end_episodes(self, rows: Arrays, is_last: Array) -> None:
        for at in np.flatnonzero(rows["is_first"] | is_last).tolist():
            if (label := rows["episode"][at]) in self._ended:
                cause = "the episode goes on after others, so rows are out of order. Sort them."
                raise self._error(rows, at, cause)
            if is_last[at]:
                self._ended.add(label)
        self._labels.append(rows["episode"][is_last])

    def _refuse(self, rows: Arrays, is_wrong: Array, cause: str | Callable[[int], str]) -> None:
        if is_wrong.any():
            at = int(is_wrong.argmax())
            raise self._error(rows, at, cause if isinstance(cause, str) else cause(at))

    def _error(self, rows: Arrays, at: int, cause: str) -> UnfitError:
        label = rows["episode"][at] if "episode" in rows else ""
        episode = f", in episode {label}" if label else ""
        return UnfitError(f"has a fault in {self._unit} {rows['place'][at]}{episode}: {cause}")
