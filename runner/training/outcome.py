"""What run.json says of a run that ends here."""

from typing import Any

from ...common.imports import suggest
from ..redaction import KNOWN_SECRETS
from .callbacks.base import Run
from .diagnosis import Comparison, causes
from .loggers.files import strict
from .loop import Loop


def outcome(loop: Loop) -> dict[str, Any]:
    run, is_finished = loop.run, loop.stage == "finished"
    reason = run.progress.reason_to_finish(run.config) if is_finished else None
    comparison = Comparison.of(run.progress)
    # What looks like a fault in a stopped run may only be early days.
    advice = [*causes(run), _why_no_best(run), loop.speed_advice] if is_finished else []
    return {
        "status": "finished" if is_finished else "stopped" if loop.signal else "failed",
        "signal": loop.signal or None,
        "reason": reason and KNOWN_SECRETS.redacted(reason),
        "steps": run.steps,
        "last_row": strict(run.metrics),
        "returns": comparison and comparison.as_data(),
        "best": _best(run),
        "advice": [line for line in advice if line],
    }


def _best(run: Run) -> dict[str, Any] | None:
    progress, metric = run.progress, run.config.objective.metric
    if progress.best_steps is None:
        return None
    return {"steps": progress.best_steps, "metric": metric, "score": progress.best}


def _why_no_best(run: Run) -> str | None:
    objective = run.config.objective
    if run.progress.best_steps is not None or objective.is_default:
        return None
    if missing := objective.missing_in(run.metrics):
        cause = f"the last row lacks {missing[0]}. {suggest(missing[0], run.metrics)}"
    else:
        values = " and ".join(f"{run.metrics[name]:.5g}" for name in objective.limited)
        cause = f"none had {' and '.join(objective.limits)}. The last has {values}."
    return f"There is no best checkpoint, because {cause}"
