"""Write a report out: as a page with its figures, as JSON, and as text for the terminal."""

import base64
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from pydantic_core import to_json

from ...contracts import ConfigError
from ..progress import ACTIVITIES
from .figures import COLOURS, SavedFigure, save_figures
from .grouping import shown
from .statistics import Estimate
from .summary import EnvSummary, Report, Setting, final_return


def write_report(report: Report, folder: Path) -> Path:
    """Write every file, and return the page."""
    page = folder / "index.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        figures = save_figures(report.envs, folder)
        (folder / "summary.json").write_text(_as_json(report, figures), encoding="utf-8")
        page.write_text(_as_html(report, figures), encoding="utf-8")
    except OSError as error:
        raise ConfigError(
            f"Cannot write the report to {folder}: {error.strerror}. Choose a folder with --out."
        ) from error
    return page


def as_text(report: Report) -> str:
    lines = []
    for env in report.envs:
        lines.append(f"{env.label}: final {env.metric} return, interquartile mean [95% interval]")
        width = max(len(setting.label) for setting in env.settings)
        for setting in env.settings:
            score = _estimate(setting.iqm) if setting.iqm else "no score"
            lines.append(f"  {setting.label:{width}}  n={len(setting.scores):<3} {score}")
        lines += [*(f"  Note: {note}" for note in env.notes), ""]
    return "\n".join(lines + [f"Note: {note}" for note in report.notes])


def _as_html(report: Report, figures: dict[str, list[SavedFigure]]) -> str:
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(number=_number, estimate=_estimate, shown=shown, embedded=_embedded)
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return templates.from_string(source).render(
        report=report,
        figures=figures,
        final_return=final_return,
        share_colours=dict(zip(ACTIVITIES, (*COLOURS[:5], COLOURS[-1]), strict=True)),
    )


def _as_json(report: Report, figures: dict[str, list[SavedFigure]]) -> str:
    envs = [
        {
            "env": env.label,
            "metric": env.metric,
            "settings": [_setting_record(setting, env) for setting in env.settings],
            "comparisons": [asdict(comparison) for comparison in env.comparisons],
            "figures": [file.name for f in figures[env.label] for file in (f.png, f.pdf)],
            "notes": env.notes,
        }
        for env in report.envs
    ]
    summary = {"format": 1, "envs": envs, "notes": report.notes}
    # A config may hold an infinity, which JSON lacks.
    return to_json(summary, indent=2, inf_nan_mode="strings").decode() + "\n"


def _setting_record(setting: Setting, env: EnvSummary) -> dict[str, Any]:
    return {
        "label": setting.label,
        "differences": setting.differences,
        "scores": setting.scores.tolist(),
        "mean": float(setting.scores.mean()) if setting.iqm else None,
        "iqm": asdict(setting.iqm) if setting.iqm else None,
        "provisional": setting.is_provisional,
        "steps_per_second": setting.steps_per_second,
        "time_shares": setting.time_shares,
        "runs": [
            {
                "path": str(run.path),
                "seed": run.config.get("seed"),
                "status": run.status,
                "steps": run.steps,
                "seconds": run.seconds,
                "final_return": final_return(run, env.metric),
                "scored": run in setting.scored,
            }
            for run in setting.runs
        ],
    }


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _estimate(estimate: Estimate, decimals: int | None = None) -> str:
    value, *interval = (
        _number(number) if decimals is None else f"{number:.{decimals}f}"
        for number in (estimate.value, *(estimate.interval or ()))
    )
    return f"{value} [{', '.join(interval) or 'too few seeds'}]"


def _embedded(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
