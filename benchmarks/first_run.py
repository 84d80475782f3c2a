"""Time a user's first command beside Stable-Baselines3's defaults, in turns, with the scores."""

import argparse
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from commands import output_of
from machine import describe_machine
from measurement import BenchmarkError
from pages import fill, table
from peer_side import PEERS, install, peer_versions, python_of
from workloads import SB3

# As after an install by pip, which compiles the bytecode. Nobody is logged in to wandb.
ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "", "WANDB_MODE": "offline"}


@dataclass(frozen=True)
class Task:
    algo: str
    env_id: str
    steps: int


TASKS = [Task("ppo", "Acrobot-v1", 100_000), Task("sac", "Pendulum-v1", 10_000)]


def timed(*command, cwd):
    began = time.perf_counter()
    output = output_of(*command, cwd=cwd, environment=ENVIRONMENT)
    return time.perf_counter() - began, output


def drillbook_side(task, steps, seed):
    """The seconds, and the score of the evaluation with which every run ends."""
    keys = [f"algo={task.algo}", "env=gym", f"env.id={task.env_id}", "use_recipes=general"]
    command = [Path(sys.executable).with_name("drillbook"), "train", *keys]
    with TemporaryDirectory() as scratch:
        seconds, _ = timed(*command, f"steps={steps}", f"seed={seed}", cwd=scratch)
        (run_dir,) = (each.parent for each in Path(scratch).glob("outputs/*/run.json"))
        # The time includes its own evaluation. The score is on the peer's episodes.
        score = output_of(sys.executable, PEERS / "first_run_scores.py", run_dir, task.env_id)
    return seconds, float(score)


def peer_side(task, steps, seed):
    """Its evaluation is left out of the time."""
    script = [python_of(SB3), PEERS / "first_run_sb3.py", task.algo, task.env_id, steps, seed]
    with TemporaryDirectory() as scratch:
        seconds, output = timed(*script, cwd=scratch)
    result = json.loads(output.splitlines()[-1])
    return seconds - result["seconds_of_scoring"], result["score"]


SIDES = {"drillbook": drillbook_side, SB3.title: peer_side}


def rows_of(task, turns, share):
    steps, taken = round(task.steps * share), {title: [] for title in SIDES}
    for side in SIDES.values():  # Reads the files and writes the bytecode.
        side(task, 1, 0)
    for seed in range(1, turns + 1):
        for title, side in SIDES.items():
            seconds, score = result = side(task, steps, seed)
            print(f"{task.algo} {seed}/{turns} {title}: {seconds:.1f} s, {score:.0f}", flush=True)
            taken[title].append(result)
    ours = median(seconds for seconds, _ in taken["drillbook"])
    for title, results in taken.items():
        times, scores = zip(*results, strict=True)
        is_ours = title == "drillbook"
        yield [
            f"{task.algo.upper()}, {task.env_id}, {steps:,} steps" if is_ours else "",
            title,
            f"{median(times):.1f} ({' · '.join(f'{each:.1f}' for each in times)})",
            f"{mean(scores):.0f} ({' · '.join(f'{each:.0f}' for each in scores)})".replace(
                "-", "−"
            ),
            "" if is_ours else f"**{median(times) / ours:.1f}×**",
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3, help="seeds of each side (default: 3)")
    parser.add_argument("--share", type=float, default=1, help="of the steps; writes no page")
    arguments = parser.parse_args()
    if arguments.turns < 1 or arguments.share <= 0:
        parser.error("--turns and --share must be above 0")
    install(SB3)
    rows = [row for task in TASKS for row in rows_of(task, arguments.turns, arguments.share)]
    header = ["Task", "Side", "Median seconds", "Mean score", "Its time ÷ drillbook's"]
    version = peer_versions(SB3)["stable_baselines3"]
    markdown = f"{table(header, rows)}\n\n{SB3.title} {version}, on {describe_machine()}."
    print(f"\n{markdown}")
    if arguments.share == 1:
        fill("performance.md", "first-run", markdown)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
