"""Measure start-up, memory, growth with size, and the headline job."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from machine import describe_machine
from pages import fill, table

DRILLBOOK = [sys.executable, "-m", "drillbook.runner.cli"]
HEADLINE = ["algo=trpo", "env=atari_pong", "steps=40960"]


def seconds_of(*arguments):
    began = time.perf_counter()
    subprocess.run([*DRILLBOOK, *arguments], capture_output=True, check=False)
    return time.perf_counter() - began


def job_memory(process):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total


def train(*overrides, sample_every=0.5):
    """The last metrics row, with the seconds until the first and the peak proportional set size."""
    with tempfile.TemporaryDirectory() as folder:
        metrics = Path(folder, "metrics.jsonl")
        command = [*DRILLBOOK, "train", *overrides, "eval.final=false", "wandb.mode=offline"]
        command.append(f"hydra.run.dir={folder}")
        began, first_row, peak, sampled = time.perf_counter(), None, 0, 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            elapsed = time.perf_counter() - began
            if first_row is None and metrics.exists() and metrics.stat().st_size:
                first_row = elapsed
            if first_row and elapsed - sampled > sample_every:
                with contextlib.suppress(psutil.Error):
                    peak, sampled = max(peak, job_memory(process)), elapsed
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"This failed: {' '.join(command)}")
        last = json.loads(metrics.read_text().splitlines()[-1])
    return {**last, "first_row": first_row, "gigabytes": peak / 1e9}


def startup():
    commands = {
        "`--help`": ["--help"],
        "`plan`": ["plan", *HEADLINE],
        "A config error": ["train", "algo.gama=1"],
    }
    times = {name: median(seconds_of(*each) for _ in range(3)) for name, each in commands.items()}
    name = "A CartPole run's first metrics row, which follows its first batch"
    times[name] = median(train("steps=5120")["first_row"] for _ in range(3))
    return table(["What", "Time"], [[name, f"{each:.1f} s"] for name, each in times.items()])


def growth():
    base = ["+experiment=bench_ppo_cartpole", "launcher.num_cpu=1", "steps=30720", "compile=false"]
    changes = {
        "(nothing)": [],
        "Envs and batch": ["num_envs=80", "algo.batch_size=10240"],
        "Batch": ["algo.batch_size=10240"],
        "Steps": ["steps=307200"],
    }
    rows = {name: train(*base, *each, sample_every=0.2) for name, each in changes.items()}
    return table(
        ["Ten times the", "Steps/s", "Memory"],
        [[k, f"{row['sps']:,.0f}", f"{1000 * row['gigabytes']:.0f} MB"] for k, row in rows.items()],
    )


def headline():
    counts, rows = (2, 16), []
    turns = [
        [train(*HEADLINE, f"launcher.num_cpu={ranks}", sample_every=4) for ranks in counts]
        for _ in range(3)
    ]
    medians = [
        {key: median(each[key] for each in runs) for key in ("sps", "gigabytes", "first_row")}
        for runs in zip(*turns, strict=True)
    ]
    for ranks, row in zip(counts, medians, strict=True):
        speed = f"{row['sps']:,.0f} ({row['sps'] / medians[0]['sps']:.0%})"
        rows.append([str(ranks), speed, f"{row['gigabytes']:.1f} GB", f"{row['first_row']:.0f} s"])
    return table(["Ranks", "Steps/s", "Memory (proportional set size)", "First row after"], rows)


def main():
    parts = {part.__name__: part for part in (startup, growth, headline)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An install by pip has its bytecode.
    for name in parser.parse_args().parts:
        print(markdown := f"{parts[name]()}\n\nOn {describe_machine()}.", flush=True)
        fill("performance.md", name, markdown)


if __name__ == "__main__":
    main()
