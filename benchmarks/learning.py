"""Run rows or whole tables of the docs' scores, keep their summaries, and write the pages.

A run that is already there is continued, so the script can be stopped and started again.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from control_rows import POOLING
from control_table import control_table
from filelock import FileLock
from learning_rows import FIGURES, ROWS, TABLES
from learning_tables import learning_table
from pages import DOCS, fill
from races import RACES, race_table, run_race

HERE = Path(__file__).resolve().parent
RUNS = HERE.parent / "outputs" / "learning"
SUMMARIES = HERE / "results" / "learning.json"
DRILLBOOK = [sys.executable, "-m", "drillbook.runner.cli"]
NAMES = [*ROWS, *RACES]


def arguments_of(command, seed):
    runs = os.path.relpath(RUNS, HERE)  # A figure's legend may show it.
    return [Template(each).substitute(seed=seed, runs=runs) for each in shlex.split(command)]


def train(row, seed):
    """Returns the seconds that it took, or nothing where some of the run was made earlier."""
    folder = RUNS / row.name / str(seed)
    if (folder / "run.json").exists():
        subprocess.run([*DRILLBOOK, "resume", folder], cwd=HERE, check=True)
        return {}
    if row.first:
        subprocess.run([*DRILLBOOK, *arguments_of(row.first, seed)], cwd=HERE, check=True)
    overrides = arguments_of(row.overrides, seed)
    overrides += [f"seed={seed}", f"hydra.run.dir={folder}", "launcher.threads=1"]
    overrides += ["wandb.mode=disabled", "eval.final=true", f"eval.episodes={row.episodes}"]
    before = os.times()
    subprocess.run([*DRILLBOOK, "train", *overrides], cwd=HERE, check=True)
    after = os.times()
    return {
        "cpu_seconds": round(after.children_user - before.children_user),
        "seconds": round(after.elapsed - before.elapsed),
    }


def summarize(row, seed):
    lines = (RUNS / row.name / str(seed) / "metrics.jsonl").read_text().splitlines()
    logged = list(map(json.loads, lines))
    summary = {k: round(v, 3) for k, v in logged[-1].items() if k.startswith(("eval/", "steps"))}
    if "eval.every" in row.overrides:
        good = (each["steps"] for each in logged if each.get(row.metric, 0) >= 0.8)
        summary["steps_to_0.8"] = next(good, None)
    return summary


def summaries():
    return json.loads(SUMMARIES.read_text()) if SUMMARIES.exists() else {}


def keep(name, change):
    """`change` is given the row's kept summary, and returns its new one."""
    with FileLock(RUNS / "summaries.lock"):  # Several of these scripts may run at once.
        kept = summaries()
        kept[name] = change(kept.get(name, {}))
        lines = (f' "{each}": {json.dumps(kept[each])}' for each in NAMES if each in kept)
        SUMMARIES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def run_row(row, seed):
    found = train(row, seed) | summarize(row, seed)
    keep(row.name, lambda kept: kept | {str(seed): kept.get(str(seed), {}) | found})


def run_named(name, seeds):
    if name in RACES:
        results = run_race(RACES[name], RUNS / name)
        keep(name, lambda kept: results)
        return
    for seed in seeds or ROWS[name].seeds:
        run_row(ROWS[name], seed)


def write_tables():
    kept = summaries()
    for name in TABLES.keys() - {"controls"}:
        page = "general.md" if name.startswith("general_") else "results.md"
        fill(page, name, learning_table(name, kept))
    fill("controls.md", "controls", control_table(kept))
    fill("results.md", "time_to_score", race_table(kept))


def draw_curves(names):
    """Only those that `names` change, and whose runs are all at hand."""
    for figure, (rows, kinds) in FIGURES.items():
        folders, out = [RUNS / each for each in rows], RUNS / "reports" / figure
        if set(rows) & set(names) and all(each.exists() for each in folders):
            subprocess.run(
                [*DRILLBOOK, "report", *folders, "--out", out, "--width", "5.5"], check=True
            )
            for kind in kinds:
                (image,) = out.glob(f"*-{kind}.png")
                shutil.copy(image, DOCS / "images" / f"{figure}-{kind.split('-')[0]}.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=NAMES, help=", ".join([*TABLES, *NAMES]))
    parser.add_argument("--seeds", type=int, nargs="+", help="train these only, and write no page")
    arguments = parser.parse_args()
    tables = {name: [row.name for row in rows] for name, rows in TABLES.items()}
    arguments.rows = [row for name in arguments.rows for row in tables.get(name, [name])]
    if unknown := [name for name in arguments.rows if name not in NAMES]:
        parser.error(f"no row is called {unknown[0]}; choose from {', '.join(NAMES)}")
    RUNS.mkdir(parents=True, exist_ok=True)
    needed = [POOLING.name] * ("meta_td3_pooled" in arguments.rows)
    for name in dict.fromkeys([*needed, *arguments.rows]):
        run_named(name, arguments.seeds)
    if not arguments.seeds:
        write_tables()
        draw_curves(arguments.rows)


if __name__ == "__main__":
    main()
