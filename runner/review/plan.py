"""Describes the jobs of a plan."""

from collections.abc import Sequence
from typing import Any

from ..config.compose import Composer
from ..config.overrides import parse_overrides
from ..config.sweep_schema import Interval
from ..planning.jobs import Job, Plan
from ..text import counted, printable, shown, table
from .origins import Departure, departures


def describe_plan(composer: Composer, plan: Plan, overrides: Sequence[str]) -> str:
    typed = [each.key_or_group for each in parse_overrides(overrides)]
    settings = [departures(composer, job, typed) for job in plan.jobs]
    if plan.sweep_folder is None:
        return "\n".join([*_job(plan.jobs[0], ""), "", "Not the defaults:", *_rows(settings[0])])

    shared = [each for each in settings[0] if all(each in others for others in settings)]
    search = plan.sweep.search if plan.sweep else None
    kind = (
        f"search of {counted(search.trials, 'trial')}"
        if search
        else f"sweep of {counted(len(plan.jobs), 'job')}"
    )
    lines = [printable(f"A {kind} in {plan.sweep_folder}")]
    if search:
        lines += table([(key, _range(each)) for key, each in search.space.items()])
        lines.append("The jobs below are the corners of this space. They are checked, and not run.")
    lines += ["", "Not the defaults, in every job:", *_rows(shared)]
    for number, (job, own) in enumerate(zip(plan.jobs, settings, strict=True), 1):
        lines += ["", *_job(job, f"{'Corner' if search else 'Job'} {number}: ")]
        lines += _rows([each for each in own if each not in shared], indent="    ")
    return "\n".join(lines)


def _range(values: Interval | list[Any]) -> str:
    if isinstance(values, list):
        return f"one of {shown(values)}"
    return f"{values.low:g} to {values.high:g}{', logarithmic' if values.log else ''}"


def _job(job: Job, prefix: str) -> list[str]:
    config, env = job.config, job.document["env"]
    title = f"{prefix}{job.document['algo']['name']} on {env['id'] or env['entry_point']}"
    unit, amount = config.budget
    budget = counted(amount, unit.removesuffix("s"))
    batch = counted(config.num_envs, "env")
    if (steps := config.algo.steps_per_iteration()) > 1:
        batch = f"{counted(steps, 'step')} an iteration, from {batch}"
        if unit == "steps":
            budget += f", in {counted(int(amount) // steps, 'iteration')}"
    facts = [("Budget", budget), ("Batch", batch), ("Placement", _placement(job))]
    facts += [("Folder", str(job.folder)), *(("Note", note) for note in job.notes)]
    return [printable(f"{title} ({job.label})" if job.label else title), *table(facts)]


def _placement(job: Job) -> str:
    launcher = job.config.launcher
    each = [counted(launcher.threads or 1, "thread")]
    if workers := job.config.workers_per_rank:
        each.append(counted(workers, "env worker"))
    ranks = f"{launcher.ranks} MPI ranks, each" if launcher.ranks > 1 else "1 process"
    return f"{ranks} with {' and '.join(each)}; device {job.config.device}"


def _rows(settings: list[Departure], indent: str = "  ") -> list[str]:
    rows = [
        (
            each.key,
            shown(each.value),
            each.origin + (f" (no effect: {each.unused})" if each.unused else ""),
        )
        for each in settings
    ]
    return table(rows, indent)
