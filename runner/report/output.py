"""Write a report out: as a page with its figures and tables, and as text for the terminal."""

import base64
import contextlib
import logging
import tempfile
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from ...contracts import ConfigError
from ..storage.atomic import write_atomically
from ..text import printable
from ..training.progress import ACTIVITIES
from .aggregate import Aggregate
from .env_summary import EnvSummary
from .figures import Figures, save_figures
from .folder import PAGE, SUMMARY, move_in
from .history import shown
from .plots import FEW_SEEDS, seed_count
from .ranking import final_return
from .records import as_json
from .runs import StoredRun
from .statistics import Estimate, Floats
from .style import COLOURS, COLUMN_WIDTH
from .summary import Report
from .tables import save_tables

log = logging.getLogger(__name__)

_RELOAD = '<meta http-equiv="refresh" content="5">'


def write_report(
    report: Report,
    folder: Path,
    width: float = COLUMN_WIDTH,
    *,
    is_live: bool = False,
    keeps_earlier: bool = True,
) -> Path:
    """Write every file, and return the page. A live page reloads itself."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
            draft = Path(name)
            figures, tables = save_figures(report, draft, width), save_tables(report, draft)
            page = _as_html(report, figures, tables, is_live)
            (draft / SUMMARY).write_text(as_json(report, figures, tables), encoding="utf-8")
            (draft / PAGE).write_text(page, "utf-8", "backslashreplace")
            if archive := move_in(draft, folder, keeps_earlier):
                log.info("The earlier report is now in %s", archive)
    except OSError as error:
        raise ConfigError(
            f"Cannot write the report to {folder}: {error.strerror}. Choose a folder with --out."
        ) from error
    return folder / PAGE


def stop_reloading(page: Path) -> None:
    with contextlib.suppress(OSError):  # It may have been removed meanwhile.
        write_atomically(page, page.read_bytes().replace(_RELOAD.encode(), b""))


def as_text(report: Report) -> str:
    lines = []
    for env in report.envs:
        lines += [*_env_lines(env), *(f"  Note: {note}" for note in env.notes), ""]
    if overall := report.aggregate:
        lines += [*_aggregate_lines(overall), *(f"  Note: {note}" for note in overall.notes), ""]
    return "\n".join(map(printable, lines + [f"Note: {note}" for note in report.notes]))


def _env_lines(env: EnvSummary) -> Iterator[str]:
    width = max(len(setting.label) for setting in env.settings)

    def line(label: str, runs: list[StoredRun], values: Floats, score: str) -> str:
        return f"  {label:{width}}  n={len(runs):<3} {score:26} {_by_seed(runs, values)}".rstrip()

    for ranking in env.rankings:
        yield f"{env.label}: final {ranking.metric} return, interquartile mean [95% interval]"
        for each in ranking.settings:
            score = _estimate(each.iqm) if each.iqm else "no score"
            score += f"  {each.failures} failed" * bool(each.failures)
            yield line(each.label, each.scored, each.scores, score)
    for tuning in env.fine_tunings:
        before, start, end = (
            _number(e.value if e else None) for e in (tuning.before, tuning.start, tuning.child.iqm)
        )
        yield (
            f"  {tuning.child.label} began at {start} and ends at {end}. "
            f"Its parent, {tuning.parent}, ended at {before}."
        )
    for key, rows in env.metrics.items():
        if rows:
            yield f"{env.label}: last {key}, interquartile mean [95% interval]"
        yield from (line(r.setting.label, r.runs, r.values, _estimate(r.iqm)) for r in rows)
    if not (env.rankings or any(env.metrics.values())):
        yield f"{env.label}: {'; '.join(setting.label for setting in env.settings)}"


def _aggregate_lines(overall: Aggregate) -> Iterator[str]:
    yield f"Over {len(overall.scales)} envs: normalised score, interquartile mean [95% interval]"
    width = max(len(method.label) for method in overall.methods)
    for each in overall.methods:
        yield f"  {each.label:{width}}  {seed_count(each.seeds):5} {_estimate(each.iqm, 2)}"


def _as_html(report: Report, figures: Figures, tables: list[str], is_live: bool) -> str:
    templates = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(number=_number, estimate=_estimate, shown=shown, embedded=_embedded)
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return templates.from_string(source).render(
        report=report,
        figures=figures,
        tables=tables,
        reload=_RELOAD * is_live,
        final_return=final_return,
        by_seed=_by_seed,
        seed_count=seed_count,
        share_colours=dict(zip(ACTIVITIES, (*COLOURS[:5], COLOURS[-1]), strict=True)),
    )


def _by_seed(runs: Sequence[StoredRun], values: Floats) -> str:
    """Such as `seed 1: 480, seed 2: 500`, or nothing if they are many."""
    names = (
        f"seed {run.config['seed']}" if "seed" in run.config else run.path.name for run in runs
    )
    parts = [f"{name}: {_number(value)}" for name, value in zip(names, values, strict=True)]
    return ", ".join(parts) if len(parts) <= FEW_SEEDS else ""


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _estimate(estimate: Estimate, decimals: int | None = None) -> str:
    value, *interval = (
        _number(number) if decimals is None else f"{number:z.{decimals}f}"
        for number in (estimate.value, *(estimate.interval or ()))
    )
    return f"{value} [{', '.join(interval) or 'too few seeds'}]"


def _embedded(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
