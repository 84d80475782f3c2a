"""The table of docs/controls.md, from the kept summaries."""

from statistics import fmean, stdev

from control_rows import COMPARISONS
from learning_tables import number
from pages import table
from scipy.special import stdtrit

HEADER = ["Method", "Task", "Overrides", "The control adds", "With", "Without", "Verdict"]


def scores_of(row, is_race, summaries):
    """A run that never succeeds counts with all of its steps."""
    runs = [summaries[row.name][str(seed)] for seed in row.seeds]
    return [
        (each["steps_to_0.8"] or each["steps"]) if is_race else each[row.metric] for each in runs
    ]


def half_width(scores):
    return stdtrit(len(scores) - 1, 0.975) * stdev(scores) / len(scores) ** 0.5


def verdict(method, control):
    """Higher is better."""
    if fmean(method) - half_width(method) > fmean(control) + half_width(control):
        return "**Helps**"
    if min(method) > max(control):
        return "Ahead on every seed"
    return "Behind on every seed" if max(method) < min(control) else "No clear gain"


def cell(scores):
    each = ", ".join(map(number, scores))
    return f"**{number(fmean(scores))}** ± {number(half_width(scores))} ({each})"


def control_table(summaries):
    lines = []
    for each in COMPARISONS:
        rows = each.method, each.control
        if all(str(seed) in summaries.get(row.name, ()) for row in rows for seed in row.seeds):
            both = [scores_of(row, each.is_race, summaries) for row in rows]
            sign = -1 if each.is_race else 1
            said = verdict(*([sign * score for score in scores] for scores in both))
            commands = f"`{each.method.overrides}`", f"`{each.change}`"
            lines.append([each.title, each.task, *commands, *map(cell, both), said])
    return table(HEADER, lines)
