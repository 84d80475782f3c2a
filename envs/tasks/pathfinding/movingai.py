"""Reads the `.map` and `.scen` files of the MovingAI benchmarks."""

from pathlib import Path

import numpy as np

from ....contracts import Array, ConfigError
from .maps import Problem, regions_of
from .settings import LONGEST_SIDE

_FREE, _BLOCKED = ".GS", "@OTW"
_MAP, _SCENARIO = "env.kwargs.map_file", "env.kwargs.scenario_file"
_MOST_BYTES = 2 * LONGEST_SIDE**2
_MOST_LINES = 1_000_000
_MOST_DIGITS = 9


def read_map(path: str) -> Array:
    """The obstacles, by row and column."""
    lines = _lines(path, _MAP)
    end = next((at for at, (_, line) in enumerate(lines) if line.lower() == "map"), None)
    header = {w[0]: w[-1] for _, line in lines[: end or 0] if (w := line.lower().split())}
    sizes = [header.get(key, "") for key in ("height", "width")]
    if end is None or not all(each.isdecimal() and each.strip("0") for each in sizes):
        raise ConfigError(
            f"{path} does not begin with the lines `height H`, `width W` and `map`.", _MAP
        )
    if any(len(each) > _MOST_DIGITS or int(each) > LONGEST_SIDE for each in sizes):
        raise ConfigError(f"{path} is past the limit of {LONGEST_SIDE:,} cells a side.", _MAP)
    (height, width), rows = map(int, sizes), lines[end + 1 :]
    for number, row in rows:
        if unknown := set(row) - set(_FREE + _BLOCKED):
            cause = f"{min(unknown)!r} is neither free ({_FREE}) nor an obstacle ({_BLOCKED})"
            raise ConfigError(f"{path}:{number}: {cause}.", _MAP)
        if len(row) != width:
            raise ConfigError(f"{path}:{number}: {len(row)} cells, and the width is {width}.", _MAP)
    if len(rows) != height:
        raise ConfigError(f"{path} has {len(rows)} rows, and its height is {height}.", _MAP)
    cells = np.frombuffer("".join(row for _, row in rows).encode(), np.uint8)
    return np.isin(cells, list(_BLOCKED.encode())).reshape(height, width)


def read_scenario(path: str, obstacles: Array, agents: int) -> Problem:
    """As is the custom, n agents take the first n entries."""
    entries = [
        each for each in _lines(path, _SCENARIO) if not each[1].lower().startswith("version")
    ]
    if len(entries) < agents:
        raise ConfigError(f"{path} has {len(entries)} entries, for {agents} agents.", _SCENARIO)
    regions = regions_of(obstacles)
    starts: list[tuple[int, int]] = []
    goals: list[tuple[int, int]] = []
    for number, line in entries[:agents]:
        numbers = line.split()[2:][-7:-1]  # The map's name may hold spaces.
        if len(numbers) < 6 or not all(n.isdecimal() and len(n) <= _MOST_DIGITS for n in numbers):
            cause = "it is not bucket, map, width, height, start x and y, goal x and y, length"
            raise ConfigError(f"{path}:{number}: {cause}.", _SCENARIO)
        width, height, start_x, start_y, goal_x, goal_y = map(int, numbers)
        start, goal = ends = (start_y, start_x), (goal_y, goal_x)
        if (height, width) != obstacles.shape:
            cause = f"it is for a map of width {width} and height {height}"
        elif any(y >= height or x >= width or obstacles[y, x] for y, x in ends):
            cause = "its start or its goal is no free cell"
        elif start in starts or goal in goals:
            cause = "an earlier entry has the same start or the same goal"
        elif regions[start] != regions[goal]:
            cause = "no path leads from its start to its goal"
        else:
            starts.append(start)
            goals.append(goal)
            continue
        raise ConfigError(f"{path}:{number}: {cause}.", _SCENARIO)
    return Problem(obstacles, np.array(starts), np.array(goals))


def _lines(path: str, key: str) -> list[tuple[int, str]]:
    """Those that are not blank, with their numbers."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}.", key) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as that.", key) from None
    if len(text) > _MOST_BYTES or text.count("\n") > _MOST_LINES:
        limits = f"{_MOST_BYTES // 2**20} MiB or {_MOST_LINES:,} lines"
        raise ConfigError(f"{path} is past the limit of {limits}.", key)
    return [(at, line.strip()) for at, line in enumerate(text.splitlines(), 1) if line.strip()]
