"""Kill runs with SIGKILL at random moments, resume them, and compare each with an unbroken one."""

import argparse
import contextlib
import csv
import io
import json
import logging
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import drillbook
from drillbook.runner.run_folder import RunFolder

DRILLBOOK = [sys.executable, "-m", "drillbook.runner.cli"]
COMMON = [
    *("use_recipes=false", "steps=2048", "num_envs=4", "launcher.threads=1", "wandb.mode=disabled"),
    *(
        "algo.batch_size=128",
        "algo.epochs=1",
        "algo.schedule=linear",
        "algo.normalize_returns=true",
    ),
    *("checkpoint.every=256", "checkpoint.keep=2", "eval.every=1024", "eval.episodes=1"),
]
# Each with its share of the kills.
SETTINGS = [
    (["algo=ppo", "env=cartpole", "launcher=local"], 4),
    (["algo=trpo", "env=pendulum", "launcher=local"], 3),
    (["algo=ppo", "env=pendulum", "launcher=subproc", "launcher.num_cpu=2"], 2),
    (["algo=trpo", "env=cartpole", "launcher=mpi", "launcher.num_cpu=2"], 1),
]


def start(overrides, path):
    """Returns once the run has begun to train."""
    command = [*DRILLBOOK, "train", *COMMON, *overrides, f"hydra.run.dir={path}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not (path / "metrics.jsonl").exists():
        if process.poll() is not None:
            sys.exit(f"This failed: {' '.join(command)}")
        time.sleep(0.005)
    return process


def outcome(path):
    """All that a run produced, times aside."""
    folder = RunFolder(path)
    state = folder.checkpoints.find().state
    rows = [json.loads(line) for line in folder.metrics_file.read_text().splitlines()]
    episodes = csv.DictReader(folder.monitor_file.read_text().splitlines()[1:])
    return (
        folder.read_info()["status"],
        [state[key] for key in ("policy", "algorithm", "envs", "algorithm_envs")],
        [{k: v for k, v in row.items() if not k.startswith(("time", "sps"))} for row in rows],
        [(row["r"], row["l"]) for row in episodes],
    )


def is_saving(path):
    return any(path.glob("checkpoints/.*.partial")) or any(path.glob("checkpoints/*/.*.partial"))


def kill_and_resume(overrides, path, delay, waits_for_save):
    """Returns the kind of moment that the kill hit, and the outcome after resuming."""
    process, folder = start(overrides, path), RunFolder(path)
    time.sleep(delay)
    while waits_for_save and not is_saving(path) and process.poll() is None:
        pass
    process.kill()
    process.wait()
    while folder.lock.is_held():  # Ranks take a moment to follow their parent.
        time.sleep(0.01)
    if folder.read_info()["status"] == "finished":
        moment = "after the end"
    elif is_saving(path):
        moment = "in a save"
    else:
        moment = "between saves" if folder.checkpoints.steps() else "before the first save"
    with contextlib.redirect_stdout(io.StringIO()):
        drillbook.resume(path)
    return moment, outcome(path)


def trial(number, scratch, reference):
    logging.disable(logging.INFO)
    overrides, expected, seconds = reference
    rng, path = random.Random(number), scratch / f"killed-{number}"
    moment = "after the end"
    while moment == "after the end":  # That would prove nothing, so it is drawn again.
        shutil.rmtree(path, ignore_errors=True)
        moment, found = kill_and_resume(overrides, path, rng.uniform(0, seconds), number % 3 == 0)
    print(
        f"{number + 1}: killed {moment}: {'exact' if found == expected else 'DIFFERENT'}",
        flush=True,
    )
    return moment, found == expected


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--parallel", type=int, default=2, help="runs at a time")
    arguments = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="drillbook-kills-"))

    references = []
    for number, (overrides, share) in enumerate(SETTINGS):
        start(overrides, path := scratch / f"unbroken-{number}").wait()
        seconds = RunFolder(path).read_info()["last_row"]["time"]
        references += [(overrides, outcome(path), seconds)] * share

    numbers = range(arguments.kills)
    with ProcessPoolExecutor(arguments.parallel) as pool:
        chosen = [references[number % len(references)] for number in numbers]
        results = list(pool.map(trial, numbers, [scratch] * len(numbers), chosen))
    exact = sum(same for _, same in results)
    print(
        f"{exact} of {len(results)} resumed exactly. Killed: {dict(Counter(m for m, _ in results))}"
    )
    if exact < len(results):
        sys.exit(f"The runs are in {scratch}")
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
