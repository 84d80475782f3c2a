"""The tables of docs/results.md, from the kept summaries."""

from statistics import fmean, median

from learning_rows import TABLES
from pages import table

COMMON = ["Row", "Overrides", "Steps", "Each seed", "Mean", "Core-minutes"]


def number(value):
    return (
        f"{value:.3g}".replace("-", "−") if abs(value) < 1000 else f"{value:,.0f}".replace("-", "−")
    )


def steps_to_success(row, runs):
    steps = [each["steps_to_0.8"] for each in runs if "steps_to_0.8" in each]
    return ", ".join(f"{each // 1000}k" if each else "never" for each in steps)


def clock_minutes(row, runs):
    return ", ".join(f"{each['seconds'] / 60:.1f}" for each in runs if "seconds" in each)


def mean_of(key):
    return lambda row, runs: number(fmean(each[key] for each in runs)) if key in runs[0] else ""


PUBLISHED = {"Published": lambda row, runs: row.published}
FURTHER = {
    **{name: PUBLISHED for name in TABLES if name.startswith("general_")},
    "general_units": {},
    "general_others": {},
    "general_images": {},
    "on_policy": PUBLISHED,
    "off_policy": PUBLISHED,
    "exploration": {"Episode's steps": mean_of("eval/length")},
    "mujoco": PUBLISHED,
    "pong": PUBLISHED | {"Minutes on the clock": clock_minutes},
    "atari": PUBLISHED,
    "fetch": PUBLISHED | {"Steps to 0.8": steps_to_success},
    "goals": PUBLISHED | {"Steps to 0.8": steps_to_success},
    "agents": {
        "Solved": mean_of("eval/info/solved"),
        "Episode's steps": mean_of("eval/length"),
        "Collisions": mean_of("eval/info/collisions"),
        "Cost ÷ planner's": mean_of("eval/info/cost_ratio"),
    },
}


def _cells(row, runs, further):
    scores = [each[row.metric] for each in runs]
    seconds = [each["cpu_seconds"] for each in runs if "cpu_seconds" in each]
    steps = dict.fromkeys(f"{each['steps']:,}" for each in runs)
    cells = [f"`{row.name}`", f"`{row.overrides}`", ", ".join(steps)]
    cells += [", ".join(map(number, scores)), f"**{number(fmean(scores))}**"]
    cells.append(f"{median(seconds) / 60:.1f}" if seconds else "")
    return cells + [column(row, runs) for column in further.values()]


def learning_table(name, summaries):
    rows = []
    for row in (each for each in TABLES[name] if each.name in summaries):
        runs = [summaries[row.name][seed] for seed in sorted(summaries[row.name], key=int)]
        rows.append(_cells(row, runs, FURTHER[name]))
    return table([*COMMON, *FURTHER[name]], rows) if rows else ""
