"""Time the compiler: what it adds to each learner's start, and the speed beside another install."""

import argparse
import json
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import output_of
from machine import describe_machine
from pages import fill, table
from workloads import WORKLOADS

import drillbook

CARTPOLE, PENDULUM = "env=cartpole", "env=pendulum"
LEARNERS = {
    **{name: f"algo={name} {PENDULUM}" for name in ("ppo", "trpo", "a2c", "acktr", "reinforce")},
    **{name: f"algo={name} {PENDULUM} algo.warmup_steps=0" for name in ("ddpg", "td3", "sac")},
    "dqn": f"algo=dqn {CARTPOLE} algo.warmup_steps=0",
    "vds": "algo=vds env=maze_a algo.warmup_steps=0 iterations=3",
    "meta_td3": "algo=meta_td3 env=pendulum_family",
    "mappo": "algo=mappo env=simple_spread",
    "ppo with an LSTM": f"algo=ppo {CARTPOLE} algo.network.memory=lstm",
}
QUIET = ["compile=true", "eval.final=false", "wandb.mode=disabled", "hydra.run.dir=run"]


class Stopwatch(drillbook.Callback):
    def on_finish(self, run):
        run.metrics["compiling"] = run.policy.compiler.seconds


def rows_of(python, *overrides, environment=None):
    with TemporaryDirectory() as scratch:
        command = [python, "-m", "drillbook.runner.cli", "train", *overrides, *QUIET]
        output_of(*command, cwd=scratch, environment=environment)
        lines = Path(scratch, "run", "metrics.jsonl").read_text().splitlines()
    return [row for row in map(json.loads, lines) if "train/updates" in row]


def time_builds():
    """With nothing on the path, there is no C++ compiler."""
    environment = {"PATH": "", "PYTHONPATH": str(Path(__file__).resolve().parent)}
    rows = []
    for name, overrides in LEARNERS.items():
        keys = ["iterations=1", *overrides.split(), "callbacks=[compiling:Stopwatch]"]
        seconds = rows_of(sys.executable, *keys, environment=environment)[-1]["compiling"]
        print(f"{name}: {seconds:.2f} s of compiling", flush=True)
        rows.append([name, f"{seconds:.1f}"])
    markdown = table(["Learner", "Seconds of compiling"], rows)
    fill("compiler.md", "builds", f"{markdown}\n\nOn {describe_machine()}.")


def steady_state(python, workload):
    """Steps a second, and microseconds of learning for each update."""
    steps = (1 + workload.iterations) * workload.work.steps_per_iteration
    first, *_, last = rows_of(python, f"+experiment=bench_{workload.name}", f"steps={steps}")
    learning = last["time"] * last["time/learning"] - first["time"] * first["time/learning"]
    return (
        (last["steps"] - first["steps"]) / (last["time"] - first["time"]),
        1e6 * learning / (last["train/updates"] - first["train/updates"]),
    )


def compare(other, names, turns):
    for workload in (each for each in WORKLOADS if each.name in names):
        sides = {"this": sys.executable, "other": other}
        taken = [{k: steady_state(v, workload) for k, v in sides.items()} for _ in range(turns)]
        for side in sides:
            speeds, updates = zip(*(turn[side] for turn in taken), strict=True)
            print(
                f"{workload.name}, {side}: {' · '.join(f'{each:,.0f}' for each in speeds)} "
                f"steps/s, {statistics.median(updates):,.0f} µs an update",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=[each.name for each in WORKLOADS])
    parser.add_argument("--against", metavar="PYTHON", help="that of another drillbook install")
    parser.add_argument("--turns", type=int, default=3, help="runs of each side (default: 3)")
    arguments = parser.parse_args()
    if arguments.against:
        compare(arguments.against, arguments.workloads, arguments.turns)
    else:
        time_builds()
