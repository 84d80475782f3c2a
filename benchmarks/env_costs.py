"""Measure what the loop adds to a quick env's step, and what placement gains on a slow one."""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import gymnasium
from commands import output_of
from machine import describe_machine
from pages import fill, table
from slow_env import SECONDS

QUICK = [
    ("ppo", "CartPole-v1", 100_000),
    ("ppo", "Acrobot-v1", 50_000),
    ("sac", "Pendulum-v1", 6000),
]
SLEEPERS = 8


def steady_state(*overrides):
    """The steps after the first third of a run, and their seconds in all and by activity."""
    command = [sys.executable, "-m", "drillbook.runner.cli", "train", "env=gym", *overrides]
    quiet = ["use_recipes=general", "eval.final=false", "wandb.mode=disabled", "hydra.run.dir=run"]
    with TemporaryDirectory() as scratch:
        environment = {"PYTHONPATH": str(Path(__file__).resolve().parent)}
        output_of(*command, *quiet, cwd=scratch, environment=environment)
        lines = Path(scratch, "run", "metrics.jsonl").read_text().splitlines()
    first, last = json.loads(lines[(len(lines) - 1) // 3]), json.loads(lines[-1])
    shares = [key for key in last if key.startswith("time/")]
    spent = {key: last["time"] * last[key] - first["time"] * first[key] for key in shares}
    return last["steps"] - first["steps"], last["time"] - first["time"], spent


def bare_step(env_id, steps=20_000):
    """In microseconds, in the plainest loop."""
    env = gymnasium.make(env_id, disable_env_checker=True).unwrapped
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(steps)]
    began = time.perf_counter()
    for action in actions:
        if env.step(action)[2]:
            env.reset()
    return 1e6 * (time.perf_counter() - began) / steps


def quick():
    rows = []
    for algo, env_id, budget in QUICK:
        turns = []
        for _ in range(3):
            steps, seconds, spent = steady_state(
                f"algo={algo}", f"env.id={env_id}", f"steps={budget}"
            )
            parts = [spent["time/envs"], spent["time/acting"], spent["time/learning"]]
            figures = [1e6 * each / steps for each in (*parts, seconds - sum(parts))]
            turns.append([bare_step(env_id), *figures])
        medians = (f"{median(each):.1f}" for each in zip(*turns, strict=True))
        rows.append([f"{algo.upper()}, {env_id}", *medians])
    header = ["µs a step", "The env alone", "The env in a run", "Acting", "Learning", "The rest"]
    return table(header, rows)


def slow():
    rows = []
    for computes, count in ((False, SLEEPERS), (True, min(os.cpu_count(), SLEEPERS))):
        for varies in (False, True):
            keys = ["env.entry_point=slow_env:Slow", f"num_envs={count}", "iterations=3"]
            keys += [
                f"env.kwargs.computes={computes}",
                f"env.kwargs.varies={varies}",
                "compile=true",
            ]
            cells = [f"{'Computes' if computes else 'Sleeps'}{', varying' * varies}", str(count)]
            for key in ("launcher.num_cpu", "launcher.env_workers"):
                steps, seconds, _ = steady_state("algo=ppo", *keys, f"{key}={count}")
                speed = steps / seconds
                cells.append(f"{speed:,.0f} ({speed * SECONDS / count:.0%})")
            print(*cells, sep="; ", flush=True)
            rows.append(cells)
    return table(["A step", "N", "`launcher.num_cpu=N`", "`launcher.env_workers=N`"], rows)


def main():
    parts = {part.__name__: part for part in (quick, slow)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    for name in parser.parse_args().parts:
        print(markdown := f"{parts[name]()}\n\nOn {describe_machine()}.")
        fill("performance.md", f"{name}-envs", markdown)


if __name__ == "__main__":
    main()
