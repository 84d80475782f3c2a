"""Train rows of docs/results.md, keep their summaries, and write the page's tables and curves.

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

from filelock import FileLock
from learning_rows import ROWS
from learning_tables import write_tables

HERE = Path(__file__).resolve().parent
RUNS = HERE.parent / "outputs" / "learning"
SUMMARIES = HERE / "results" / "learning.json"
DOCS = HERE.parent / "docs"
DRILLBOOK = [sys.executable, "-m", "drillbook.runner.cli"]
DRAWN = ("vds_maze_a", "her_maze_a")


def train(row, seed):
    """Returns the processor's seconds, or None where some of the run was made earlier."""
    folder = RUNS / row.name / str(seed)
    if (folder / "run.json").exists():
        subprocess.run([*DRILLBOOK, "resume", folder], cwd=HERE, check=True)
        return None
    given = shlex.split(row.overrides)
    overrides = [Template(each).substitute(seed=seed, runs=RUNS) for each in given]
    overrides += [f"seed={seed}", f"hydra.run.dir={folder}", "launcher.threads=1"]
    overrides += ["wandb.mode=disabled", "eval.final=true", f"eval.episodes={row.episodes}"]
    before = os.times().children_user
    subprocess.run([*DRILLBOOK, "train", *overrides], cwd=HERE, check=True)
    return os.times().children_user - before


def summarize(row, seed):
    lines = (RUNS / row.name / str(seed) / "metrics.jsonl").read_text().splitlines()
    logged = list(map(json.loads, lines))
    summary = {k: round(v, 3) for k, v in logged[-1].items() if k.startswith(("eval/", "steps"))}
    if "eval.every" in row.overrides:
        good = (each["steps"] for each in logged if each.get(row.metric, 0) >= 0.8)
        summary["steps_to_0.8"] = next(good, None)
    return summary


def keep(row, seed, seconds):
    with FileLock(RUNS / "summaries.lock"):  # Several of these scripts may run at once.
        kept = json.loads(SUMMARIES.read_text()) if SUMMARIES.exists() else {}
        own = kept.setdefault(row.name, {}).setdefault(str(seed), {})
        own |= summarize(row, seed) | ({"cpu_seconds": round(seconds)} if seconds else {})
        lines = (
            f' "{name}": {json.dumps(kept[name], sort_keys=True)}' for name in ROWS if name in kept
        )
        SUMMARIES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def draw_curves(names):
    folders, out = [RUNS / each for each in DRAWN], RUNS / "report-maze"
    if not (set(DRAWN) & set(names) and all(each.exists() for each in folders)):
        return
    subprocess.run([*DRILLBOOK, "report", *folders, "--out", out], check=True)
    for kind, name in (("evaluation", "maze-evaluation.png"), ("maze-1", "maze-maze.png")):
        (image,) = out.glob(f"*-{kind}.png")
        shutil.copy(image, DOCS / "images" / name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, nargs="+", help="train these only, and write no page")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"no row is called {unknown[0]}; choose from {', '.join(ROWS)}")
    names = [*["td3_pooling"] * ("td3_pooled" in arguments.rows), *arguments.rows]
    for row in map(ROWS.get, dict.fromkeys(names)):
        for seed in arguments.seeds or row.seeds:
            keep(row, seed, train(row, seed))
    if not arguments.seeds:
        write_tables(json.loads(SUMMARIES.read_text()), DOCS / "results.md")
        draw_curves(arguments.rows)


if __name__ == "__main__":
    main()
