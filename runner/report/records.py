"""A report as JSON, for scripts."""

from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic_core import to_json

from .aggregate import Aggregate
from .env_summary import EnvSummary
from .figures import Figures
from .ranking import Ranking, Setting, final_return
from .style import SavedFigure
from .summary import Report


def as_json(report: Report, figures: Figures, tables: list[str]) -> str:
    summary = {
        "format": 1,
        "envs": [_env(env, figures[env.label]) for env in report.envs],
        "aggregate": _aggregate(report.aggregate) if report.aggregate else None,
        "files": [*_names(figures[None]), *tables],
        "notes": report.notes,
    }
    # A config may hold an infinity, which JSON lacks.
    return to_json(summary, indent=2, inf_nan_mode="strings").decode() + "\n"


def _aggregate(overall: Aggregate) -> dict[str, Any]:
    methods = []
    for method in overall.methods:
        profile = overall.profile(method)
        rows = [None if np.isnan(row).any() else row.tolist() for row in profile]
        methods.append(
            {
                "label": method.label,
                "baseline": method.is_baseline,
                "scores": dict(zip(overall.scales, map(list, method.scores), strict=True)),
                "iqm": asdict(method.iqm),
                "mean": asdict(method.mean),
                "profile": dict(zip(("thresholds", "shares", "low", "high"), rows, strict=True)),
            }
        )
    return {
        "scales": overall.scales,
        "methods": methods,
        "comparisons": overall.comparisons,
        "notes": overall.notes,
    }


def _env(env: EnvSummary, figures: list[SavedFigure]) -> dict[str, Any]:
    return {
        "env": env.label,
        **_ranking(env.ranking),
        "by_training": _ranking(env.by_training) if env.by_training else None,
        "metrics": {
            key: [
                {"label": f.setting.label, "values": f.values.tolist(), "iqm": f.iqm} for f in rows
            ]
            for key, rows in env.metrics.items()
        },
        "fine_tuning": [
            {"label": f.child.label, "parent": f.parent, "before": f.before, "start": f.start}
            for f in env.fine_tunings
        ],
        "figures": _names(figures),
        "notes": env.notes,
    }


def _ranking(ranking: Ranking) -> dict[str, Any]:
    return {
        "metric": ranking.metric,
        "settings": [_setting(setting, ranking) for setting in ranking.settings],
        "comparisons": ranking.comparisons,
    }


def _setting(setting: Setting, ranking: Ranking) -> dict[str, Any]:
    return {
        "label": setting.label,
        "method": setting.method,
        "baseline": setting.is_baseline,
        "differences": setting.differences,
        "seeds": [run.config.get("seed") for run in setting.scored],
        "scores": setting.scores.tolist(),
        "mean": float(setting.scores.mean()) if setting.iqm else None,
        "iqm": setting.iqm,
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
                "parent": str(run.parent.path) if run.parent else None,
            }
            for run in setting.runs
        ],
    }


def _names(figures: list[SavedFigure]) -> list[str]:
    return [file.name for figure in figures for file in (figure.png, figure.pdf)]
