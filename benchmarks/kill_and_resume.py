"""End runs by SIGKILL or SIGHUP at random moments, resume them, and compare with unbroken ones."""

import argparse
import contextlib
import csv
import io
import json
import logging
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import drillbook
from drillbook.runner.storage.run_folder import RunFolder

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
NORMALISED = "gymnasium.wrappers:NormalizeObservation,gymnasium.wrappers:NormalizeReward"
OWN = "stateful_wrappers:FadingBonus,stateful_wrappers:Drift"
BY_THE_CLOCK = ["checkpoint.every=0", "checkpoint.seconds=0.02", "eval.every=0"]
# Each with its share of the kills.
SETTINGS = [
    (["algo=ppo", "env=pendulum", "launcher=local", f"env.wrappers=[{NORMALISED}]"], 2),
    (["algo=trpo", "env=cartpole", "launcher=local", f"env.wrappers=[{OWN}]", *BY_THE_CLOCK], 2),
    (["algo=ppo", "env=cartpole", "launcher=local"], 2),
    (["algo=trpo", "env=pendulum", "launcher=local"], 1),
    (
        [
            "algo=ppo",
            "env=pendulum",
            "launcher=subproc",
            "launcher.num_cpu=2",
            f"env.wrappers=[{OWN},{NORMALISED}]",
        ],
        2,
    ),
    (["algo=trpo", "env=cartpole", "launcher.num_cpu=2", f"env.wrappers=[{NORMALISED}]"], 2),
]


def heed_hangups():
    """This program itself may be running under `nohup`."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def start(overrides, path):
    """Returns once the run has begun to train."""
    command = [*DRILLBOOK, "train", *COMMON, *overrides, f"hydra.run.dir={path}"]
    process = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parent,
        preexec_fn=heed_hangups,
    )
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


def kill_and_resume(overrides, path, delay, waits_for_save, number):
    """Returns the kind of moment that the kill hit, and the outcome after resuming."""
    process, folder = start(overrides, path), RunFolder(path)
    time.sleep(delay)
    while waits_for_save and not is_saving(path) and process.poll() is None:
        pass
    process.send_signal(number)
    process.wait()
    while folder.lock.is_held():  # Ranks take a moment to follow their parent.
        time.sleep(0.01)
    status = folder.read_info()["status"]
    if status == "finished":
        moment = "after the end"
    elif number == signal.SIGHUP:
        if (status, process.returncode) != ("stopped", 128 + number):
            return "by a hangup", None
        moment = "by a hangup"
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
    moment, sent = "after the end", signal.SIGHUP if number % 4 == 3 else signal.SIGKILL
    while moment == "after the end":  # That would prove nothing, so it is drawn again.
        shutil.rmtree(path, ignore_errors=True)
        delay = rng.uniform(0, seconds)
        moment, found = kill_and_resume(overrides, path, delay, number % 3 == 0, sent)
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
