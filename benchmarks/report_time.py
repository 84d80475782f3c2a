"""Time `drillbook report` on 200 made-up runs, arranged in several ways.

python benchmarks/report_time.py
"""

import itertools
import json
import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import yaml

ROWS = 1000
SHAPES = [(1, 1, 200), (1, 200, 1), (4, 5, 10), (20, 2, 5), (50, 2, 2)]  # Envs, settings, seeds.
SHARES = {
    "envs": 0.4,
    "acting": 0.1,
    "learning": 0.45,
    "waiting": 0,
    "logging": 0.02,
    "other": 0.03,
}


def write_run(folder: Path, env: int, setting: int, seed: int) -> None:
    rng = np.random.default_rng([env, setting, seed])
    progress = np.linspace(1 / ROWS, 1, ROWS)
    returns = 500 * (1 - np.exp(-progress * rng.uniform(1, 3 + setting)))
    returns += rng.normal(0, 2, ROWS).cumsum()
    rows = [
        {"steps": 1000 * row, "time": 0.1 * row, "sps": 1e4, "episode/return": value}
        | {f"train/metric_{index}": rng.random() for index in range(10)}
        | {f"time/{part}": share for part, share in SHARES.items()}
        | ({"eval/return": value + 20} if row % 50 == 0 else {})
        for row, value in enumerate(returns.tolist(), start=1)
    ]
    config = {
        "seed": seed,
        "algo": {"name": "ppo", "lr": (setting + 1) / 1e4} | {f"key_{i}": i for i in range(60)},
        "env": {"name": "gym", "id": f"Task{env}-v0", "kwargs": {}, "wrappers": []},
    }
    info = {"format": 2, "status": "finished", "steps": 1000 * ROWS}
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "run.json").write_text(json.dumps(info))
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def cpu_seconds() -> float:
    """Of the processes that this one has started, on all cores together."""
    return os.times().children_user + os.times().children_system


def main() -> None:
    drillbook = Path(sysconfig.get_path("scripts"), "drillbook")
    print("envs  settings  seeds  CPU (s)")
    for envs, settings, seeds in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            jobs = itertools.product(range(envs), range(settings), range(seeds))
            for number, job in enumerate(jobs):
                write_run(Path(folder, "sweep", str(number)), *job)
            start = cpu_seconds()
            subprocess.run(
                [drillbook, "report", "sweep"], cwd=folder, check=True, stdout=subprocess.DEVNULL
            )
            print(f"{envs:4}  {settings:8}  {seeds:5}  {cpu_seconds() - start:7.1f}")


if __name__ == "__main__":
    main()
