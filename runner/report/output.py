"""Write a report out: as a page with its figures, as JSON, and as text for the terminal."""

import base64
import logging
import tempfile
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from pydantic_core import to_json

from ...contracts import ConfigError
from ..training.progress import ACTIVITIES
from .figures import COLOURS, SavedFigure, save_figures
from .folder import PAGE, SUMMARY, move_in
from .history import shown
from .ranking import Ranking, Setting, final_return
from .statistics import Estimate
from .summary import Report

log = logging.getLogger(__name__)


def write_report(report: Report, folder: Path) -> Path:
    """Write every file, and return the page."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
            draft = Path(name)
            figures = save_figures(report.envs, draft)
            (draft / SUMMARY).write_text(_as_json(report, figures), encoding="utf-8")
            (draft / PAGE).write_text(_as_html(report, figures), "utf-8", "backslashreplace")
            if archive := move_in(draft, folder):
                log.info("The earlier report is now in %s", archive)
    except OSError as error:
        raise ConfigError(
            f"Cannot write the report to {folder}: {error.strerror}. Choose a folder with --out."
        ) from error
    return folder / PAGE


def as_text(report: Report) -> str:
    lines = []
    for env in report.envs:
        width = max(len(setting.label) for setting in env.settings)
        for ranking in env.rankings:
            what = f"final {ranking.metric} return, interquartile mean [95% interval]"
            lines.append(f"{env.label}: {what}")
            for setting in ranking.settings:
                score = _estimate(setting.iqm) if setting.iqm else "no score"
                score += f"  {setting.failures} failed" * bool(setting.failures)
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
            **_ranking_record(env.ranking),
            "by_training": _ranking_record(env.by_training) if env.by_training else None,
            "figures": [file.name for f in figures[env.label] for file in (f.png, f.pdf)],
            "notes": env.notes,
        }
        for env in report.envs
    ]
    summary = {"format": 1, "envs": envs, "notes": report.notes}
    # A config may hold an infinity, which JSON lacks.
    return to_json(summary, indent=2, inf_nan_mode="strings").decode() + "\n"


def _ranking_record(ranking: Ranking) -> dict[str, Any]:
    return {
        "metric": ranking.metric,
        "settings": [_setting_record(setting, ranking) for setting in ranking.settings],
        "comparisons": [asdict(comparison) for comparison in ranking.comparisons],
    }


def _setting_record(setting: Setting, ranking: Ranking) -> dict[str, Any]:
    return {
        "label": setting.label,
        "differences": setting.differences,
        "scores": setting.scores.tolist(),
        "mean": float(setting.scores.mean()) if setting.iqm else None,
        "iqm": asdict(setting.iqm) if setting.iqm else None,
        "failures": setting.failures,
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
                "final_return": final_return(run, ranking.metric),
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
