"""Times drillbook through its command line, and reads the result from the run directory."""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import output_of
from measurement import BenchmarkError, Measurement, Work

PACKAGES = ["drillbook", "ale-py", "gymnasium", "mpi4py", "mujoco", "numpy", "torch"]


def drillbook_versions():
    return {package: version(package) for package in PACKAGES}


def measure_drillbook(workload):
    steps = (1 + workload.iterations) * workload.work.steps_per_iteration
    with TemporaryDirectory() as scratch:
        run_dir = Path(scratch, "run")
        launched = time.perf_counter()
        output_of(
            *(sys.executable, "-m", "drillbook.runner.cli", "train"),
            f"+experiment=bench_{workload.name}",
            f"steps={steps}",
            "wandb.mode=disabled",  # No peer logs to a service either. metrics.jsonl is written.
            "eval.final=false",  # It would count as start-up.
            f"hydra.run.dir={run_dir}",
            cwd=scratch,
        )
        return read_run(run_dir, wall_seconds=time.perf_counter() - launched)


def read_run(run_dir, wall_seconds):
    rows = map(json.loads, (run_dir / "metrics.jsonl").read_text().splitlines())
    batches = [row for row in rows if "train/updates" in row]
    if len(batches) < 2:
        raise BenchmarkError("drillbook logged fewer than two batches, so it has no steady state.")
    first, last, iterations = batches[0], batches[-1], len(batches) - 1
    steps = last["steps"] - first["steps"]
    return Measurement(
        steps_per_second=steps / (last["time"] - first["time"]),
        startup_seconds=wall_seconds - last["time"],
        work=Work(
            steps_per_iteration=steps / iterations,
            updates_per_iteration=(last["train/updates"] - first["train/updates"]) / iterations,
            parameters=json.loads((run_dir / "run.json").read_text())["parameters"],
        ),
    )
