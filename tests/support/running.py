"""Runs drillbook as a user would, and reads what it wrote."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
DRILLBOOK = str(Path(sys.executable).with_name("drillbook"))
# A run of four iterations that takes a fraction of a second.
TINY = [
    *("use_recipes=false", "steps=256", "num_envs=4", "wandb.mode=disabled", "launcher.threads=1"),
    *("algo.batch_size=64", "algo.minibatch_size=32", "algo.epochs=2", "eval.final=false"),
]


def command(*arguments, **options):
    """In a process of its own, which costs about three seconds for each rank that trains."""
    arguments = [DRILLBOOK, *map(str, arguments)]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=300, **options)


def train(folder, *overrides):
    """A tiny run, with its first rank in this process if it has only one."""
    import drillbook

    return drillbook.train([*TINY, *overrides, f"hydra.run.dir={folder}"]).run_dir


def info(folder):
    return json.loads(Path(folder, "run.json").read_text())


def rows(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def timeless_rows(folder):
    clocked = ("time", "sps")
    return [{k: v for k, v in row.items() if not k.startswith(clocked)} for row in rows(folder)]


def episodes(folder):
    lines = Path(folder, "monitor.csv").read_text().splitlines()[1:]
    return [(float(row["r"]), int(row["l"])) for row in csv.DictReader(lines)]


def weights(folder, **which):
    import torch

    import drillbook

    state = drillbook.load_policy(folder, **which).state_dict()
    return torch.cat([tensor.flatten().double() for tensor in state.values()])


def assert_same_run(one, other):
    assert timeless_rows(one) == timeless_rows(other)
    assert episodes(one) == episodes(other)
    assert weights(one).equal(weights(other))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
