"""A grid's scores as a table, and as files."""

import json
import tempfile
from pathlib import Path

from ..report.typesetting import as_csv, as_latex
from ..text import printable, shown, table
from .grid import Grid, Result
from .outputs import keeping_earlier

_DRIFT = ("env_code_changed", "algo_code_changed", "inputs_changed")


def as_text(grid: Grid) -> str:
    lines = [*table(_rows(grid), indent=""), "", "In brackets: 95% intervals over the episodes."]
    for run in dict.fromkeys(each["run"] for each in grid.results if each.keys() & _DRIFT):
        lines.append(printable(f"The code or the inputs of {run} have changed since training."))
    for each in (each for each in grid.results if "error" in each):
        condition = " ".join(f"{key}={shown(value)}" for key, value in each["condition"].items())
        lines += ["", printable(f"{each['run']} failed with {condition}:"), each["error"]]
    return "\n".join([*lines, *map(printable, grid.notes)])


def write_grid(grid: Grid, folder: Path) -> list[Path]:
    """Returns the files."""
    header, *rows = _rows(grid)
    texts = {
        "scores.json": json.dumps(grid.as_data(), indent=2),
        "table.csv": as_csv(_numbers(grid)),
        "table.tex": as_latex(header, rows, "Means over the episodes, with 95% intervals."),
    }
    with tempfile.TemporaryDirectory() as temporary:
        drafts = Path(temporary)
        for name, text in texts.items():
            (drafts / name).write_text(text, encoding="utf-8")
        if len(grid.axes) == 2:
            from .heat_maps import draw_heat_maps  # matplotlib takes half a second.

            draw_heat_maps(grid, _headline_metrics(grid), drafts)
        for file in (files := sorted(drafts.iterdir())):
            with keeping_earlier(folder / file.name) as draft:
                draft.write_bytes(file.read_bytes())
    return [folder / file.name for file in files]


def _headline_metrics(grid: Grid) -> list[str]:
    """The return, success, each sum in `info`, and the share of episodes with each of its flags."""
    scored = [each for each in grid.results if "error" not in each]
    return [
        key
        for key in dict.fromkeys(key for each in scored for key in each)
        if key in ("mean_return", "success_rate")
        or (key.startswith("info/") and key.endswith("/sum"))
        or (key.endswith("/max") and all(f"{key}_low" in each for each in scored if key in each))
    ]


def _rows(grid: Grid) -> list[list[str]]:
    metrics = _headline_metrics(grid)
    return [
        ["run", "steps", *grid.axes, *metrics],
        *(
            [
                *(each["run"], f"{each['steps']:,}"),
                *(shown(each["condition"][key]) for key in grid.axes),
                *(_cell(each, metric) for metric in metrics),
            ]
            for each in grid.results
        ),
    ]


def _cell(result: Result, metric: str) -> str:
    if metric not in result:
        return "failed" if "error" in result else "-"
    value, low, high = (result.get(metric + suffix) for suffix in ("", "_low", "_high"))
    if low is None:
        return f"{value:.4g}"
    form = ".4g" if metric == "mean_return" else ".0%"
    return f"{value:{form}} [{low:{form}}, {high:{form}}]"


def _numbers(grid: Grid) -> list[list[object]]:
    """Every condition and every score, unrounded."""
    rows = [
        {"run": each["run"]}
        | {
            k: v if isinstance(v, int | float | str) else shown(v)
            for k, v in each["condition"].items()
        }
        | {k: v for k, v in each.items() if isinstance(v, int | float)}
        for each in grid.results
    ]
    header = [*dict.fromkeys(key for row in rows for key in row)]
    return [[*header], *([row.get(key) for key in header] for row in rows)]
