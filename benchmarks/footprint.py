"""Measure start-up, memory, growth with size, and the headline job."""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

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
    commands = (["--help"], ["plan", *HEADLINE], ["train", "algo.gama=1"])
    for arguments in commands:
        median = statistics.median(seconds_of(*arguments) for _ in range(3))
        print(f"drillbook {' '.join(arguments)}: {median:.2f} s")
    median = statistics.median(train("steps=5120")["first_row"] for _ in range(3))
    print(f"first metrics row of a CartPole run: {median:.2f} s")


def growth():
    base = ["+experiment=bench_ppo_cartpole", "launcher.num_cpu=1", "steps=30720", "compile=false"]
    changes = [
        [],
        ["num_envs=80", "algo.batch_size=10240"],
        ["algo.batch_size=10240"],
        ["steps=307200"],
    ]
    for change in changes:
        row = train(*base, *change, sample_every=0.2)
        print(f"{' '.join(change) or 'base'}: {row['sps']:,.0f} steps/s, {row['gigabytes']:.3f} GB")


def headline():
    for ranks in (2, 16):
        row = train(*HEADLINE, f"launcher.num_cpu={ranks}", sample_every=10)
        shares = ", ".join(f"{k[5:]} {v:.0%}" for k, v in row.items() if k.startswith("time/"))
        print(
            f"{ranks} ranks: {row['sps']:,.0f} steps/s, {row['gigabytes']:.1f} GB, "
            f"first row after {row['first_row']:.0f} s; {shares}"
        )


def main():
    parts = {part.__name__: part for part in (startup, growth, headline)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
