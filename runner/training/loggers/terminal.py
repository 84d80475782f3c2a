"""A progress bar on a terminal and in a notebook, and plain lines elsewhere."""

import math
import os
import shutil
import sys
import time

from tqdm import tqdm

from ....contracts import Metrics
from ...messages import in_notebook, say

# Ranks write to a pipe, so their parent tells them the width of its terminal.
COLUMNS_VARIABLE = "DRILLBOOK_TERMINAL_COLUMNS"
_NOTEBOOK_COLUMNS = 100
_SECONDS_BETWEEN_LINES = 5.0


def terminal_columns() -> int:
    """0 where output is piped."""
    if in_notebook():
        return _NOTEBOOK_COLUMNS
    if sys.stdout.isatty() and sys.stderr.isatty():
        return shutil.get_terminal_size().columns
    return int(os.environ.get(COLUMNS_VARIABLE, 0))


class Terminal:
    def __init__(self) -> None:
        self._bar = None
        if columns := terminal_columns():
            layout = "{percentage:3.0f}% |{bar}| {desc}"
            file = sys.stdout if in_notebook() else sys.stderr
            self._bar = tqdm(total=1.0, file=file, bar_format=layout, ncols=columns - 1, miniters=0)
        self._printed_at = -math.inf

    def write(self, row: Metrics, share_of_budget: float) -> None:
        share = min(share_of_budget, 1)
        if self._bar is not None:
            self._bar.set_description_str(_describe(row, share), refresh=False)
            self._bar.update(share - self._bar.n)
        elif time.monotonic() - self._printed_at >= _SECONDS_BETWEEN_LINES or "eval/return" in row:
            self._printed_at = time.monotonic()
            say(f"{share:4.0%}  {_describe(row, share)}")

    def close(self, failed: bool) -> None:
        if self._bar is not None:
            self._bar.close()


def _describe(row: Metrics, share: float) -> str:
    parts = [f"{row['steps']:,} steps"]
    for name, key in (("return", "episode/return"), ("eval", "eval/return")):
        if key in row:
            parts.append(f"{name} {row[key]:.5g}")
    parts.append(f"{row['sps']:,.0f} steps/s")
    if share:
        parts.append(f"{tqdm.format_interval(row['time'] * (1 - share) / share)} left")
    return "  ".join(parts)
