"""Record episodes in the monitor format of baselines and Stable-Baselines3."""

import csv
import json
import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.core import ActType, ObsType

COLUMNS = ("r", "l", "t")  # Return, length, and seconds since the start.

# A spreadsheet runs a cell that opens with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[-+=@]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*(e[-+]?\d+)?|inf)", re.ASCII)


def escape_cell(value: object) -> str:
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unescape_cell(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


class MonitorWriter:
    """Writes one monitor file: a comment with its start and env, then a CSV row per episode."""

    def __init__(
        self,
        path: str | PathLike[str],
        env_id: str | None,
        t_start: float,
        extra_columns: Sequence[str] = (),
        append: bool = False,
    ) -> None:
        self._file = Path(path).open("a" if append else "w", newline="", encoding="utf-8")  # noqa: SIM115
        columns = (*COLUMNS, *extra_columns)
        self._csv = csv.DictWriter(self._file, columns)
        if self._file.tell() == 0:  # Also with nothing to append to: readers need the header.
            # To a spreadsheet the comment is a row too, in which a delimiter would open a cell.
            name = json.dumps(env_id).replace(",", r"\u002c").replace(";", r"\u003b")
            self._file.write(f'#{{"t_start": {json.dumps(t_start)}, "env_id": {name}}}\n')
            self._csv.writerow({column: escape_cell(column) for column in columns})
        elif not _ends_with_line_end(Path(path)):  # A cut row must not swallow the next.
            self._file.write("\r\n")
        self._file.flush()

    def write(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Add episodes, and flush them so that a killed process loses none."""
        for row in rows:
            further = {key: escape_cell(row[key]) for key in row if key not in COLUMNS}
            rounded = {key: round(float(row[key]), 6) for key in ("r", "t")}
            self._csv.writerow({**row, **rounded, **further})
        self._file.flush()

    def close(self) -> None:
        self._file.close()


class Monitor(gym.Wrapper[ObsType, ActType, ObsType, ActType]):
    """Records each episode's return, length and time, in `info["episode"]` and in a file.

    Args:
        env: The env to watch.
        filename: A folder, which gets `monitor.csv`, or a name, which gets `.monitor.csv` unless
            it ends so already. With None, nothing is written.
        allow_early_resets: Whether an unfinished episode may be reset. It is not recorded.
        reset_keywords: Arguments of `reset` to record with each episode.
        info_keywords: Entries of an episode's last `info` to record with it.
        override_existing: Whether to replace an existing file, rather than append to it.
    """

    EXT = "monitor.csv"

    def __init__(
        self,
        env: gym.Env[ObsType, ActType],
        filename: str | PathLike[str] | None = None,
        allow_early_resets: bool = True,
        reset_keywords: Sequence[str] = (),
        info_keywords: Sequence[str] = (),
        override_existing: bool = True,
    ) -> None:
        super().__init__(env)
        self.t_start = time.time()
        self.allow_early_resets = allow_early_resets
        self.reset_keywords = reset_keywords
        self.info_keywords = info_keywords
        self.needs_reset = True
        self.total_steps = 0
        self.rewards: list[float] = []
        self.episode_returns: list[float] = []
        self.episode_lengths: list[int] = []
        self.episode_times: list[float] = []
        self._reset_arguments: dict[str, Any] = {}
        self._writer = None
        if filename is not None:
            path = _monitor_path(Path(filename))
            path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = MonitorWriter(
                path,
                env_id=env.spec.id if env.spec else None,
                t_start=self.t_start,
                extra_columns=(*reset_keywords, *info_keywords),
                append=not override_existing,
            )

    def reset(self, **kwargs: Any) -> tuple[ObsType, dict[str, Any]]:
        if not (self.needs_reset or self.allow_early_resets):
            raise RuntimeError(
                "The env was reset before its episode ended. "
                "To allow that, use Monitor(env, allow_early_resets=True)."
            )
        for keyword in self.reset_keywords:
            if kwargs.get(keyword) is None:
                raise ValueError(f"{keyword!r} is in reset_keywords, so pass it to every reset().")
            self._reset_arguments[keyword] = kwargs[keyword]
        self.rewards = []
        self.needs_reset = False
        return self.env.reset(**kwargs)

    def step(self, action: ActType) -> tuple[ObsType, SupportsFloat, bool, bool, dict[str, Any]]:
        if self.needs_reset:
            raise RuntimeError("No episode is running: call reset() before step().")
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.rewards.append(float(reward))
        self.total_steps += 1
        if terminated or truncated:
            info = {**info, "episode": self._finish_episode(info)}
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        super().close()

    def get_total_steps(self) -> int:
        """Steps taken so far, those of unfinished episodes included."""
        return self.total_steps

    def get_episode_rewards(self) -> list[float]:
        return self.episode_returns

    def get_episode_lengths(self) -> list[int]:
        return self.episode_lengths

    def get_episode_times(self) -> list[float]:
        """Seconds from the start of monitoring to the end of each episode."""
        return self.episode_times

    def _finish_episode(self, info: Mapping[str, Any]) -> dict[str, Any]:
        self.needs_reset = True
        self.episode_returns.append(sum(self.rewards))
        self.episode_lengths.append(len(self.rewards))
        self.episode_times.append(time.time() - self.t_start)
        episode = {
            "r": round(self.episode_returns[-1], 6),
            "l": self.episode_lengths[-1],
            "t": round(self.episode_times[-1], 6),
            **self._reset_arguments,
            **{keyword: info[keyword] for keyword in self.info_keywords},
        }
        if self._writer:
            self._writer.write([episode])
        return episode


def _ends_with_line_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"


def _monitor_path(path: Path) -> Path:
    if path.is_dir():
        return path / Monitor.EXT
    if path.name.endswith(Monitor.EXT):
        return path
    return path.with_name(f"{path.name}.{Monitor.EXT}")
