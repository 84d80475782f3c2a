"""Steers the jobs of the tests' own Slurm."""

import subprocess
import time
from pathlib import Path

from running import wait_until

# It stays in its step for as long as there is a file `hold`.
MOODY = ["env=gym", "env.entry_point=moody_env:Moody"]


def slurm(*words):
    return subprocess.check_output(words, text=True, timeout=300).strip()


def queue():
    """The state of each job that has not ended."""
    time.sleep(0.3)  # Tests ask in a loop.
    lines = slurm("squeue", "--array", "--noheader", "--format=%i %T").splitlines()
    return dict(map(str.split, lines))


def held_job():
    """The id of the one job, once it trains."""
    wait_until(queue)
    wait_until(lambda: Path("holding").exists() or not queue(), seconds=300)
    (job,) = queue()
    return job


def wait_until_asked_to_stop(log):
    wait_until(lambda: "Saving after this iteration" in Path(log).read_text())


def release_when_asked_to_stop(log):
    wait_until_asked_to_stop(log)
    Path("hold").unlink()


def run_out_of_time(job, log):
    """The limit is moved within reach of the warning signal, and back once that has come."""
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=3")
    wait_until_asked_to_stop(log)
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=60")
    Path("hold").unlink()
