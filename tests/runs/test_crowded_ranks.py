"""More ranks than cores: they are forked from one process, and pool their small minibatches."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from jobs import MPICH, Job
from running import info

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_pooled_steps_are_those_that_all_ranks_would_take():
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    program = ["taskset", "-c", two_cores, MPICH, "-n", "3", sys.executable, "-m", "pooled_ranks"]
    assert (
        subprocess.check_output(program, text=True, timeout=300) == f"{[[12] * 6, [4] * 6, []]}\n"
    )


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_trpo_s_step_on_images_is_the_same_when_the_leaders_solve_for_it():
    keys = ["algo=trpo", "env=atari_pong", "num_envs=3", "algo.batch_size=192", "steps=192"]
    keys += ["algo.cg_iterations=4", "eval.final=false", "wandb.mode=disabled", "compile=false"]
    two_cores, rows = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2])), []
    for ranks in (1, 3):
        command = ["taskset", "-c", two_cores, sys.executable, "-m", "drillbook.runner.cli"]
        placed = [f"launcher.num_cpu={ranks}", f"hydra.run.dir=on_{ranks}"]
        subprocess.run([*command, "train", *keys, *placed], check=True, timeout=300)
        row = json.loads(Path(f"on_{ranks}", "metrics.jsonl").read_text().splitlines()[-1])
        rows.append([row["train/kl"], row["train/improvement"]])
    assert min(rows[0]) > 1e-3
    assert rows[1] == pytest.approx(rows[0], rel=0.01)


@pytest.mark.parametrize("ranks", [2, 5])
def test_short_and_long_sums_follow_each_other_without_mixing(ranks):
    program = f"""
import numpy as np
from drillbook.runner.launch.world import join
comm = join({ranks})
for turn, size in enumerate(np.random.default_rng(0).choice([0, 1, 9, 3000, 200_000], 400)):
    own = np.arange(size, dtype=["f8", "i8"][turn % 2]) + turn
    assert np.array_equal(comm.sum(own * (comm.rank + 1)), own * {sum(range(ranks + 1))})
comm.rank or print(turn)
"""
    command = [MPICH, "-n", str(ranks), sys.executable, "-c", program]
    assert subprocess.check_output(command, text=True, timeout=300) == "399\n"


@pytest.mark.parametrize(
    ("rank", "number", "status"), [(2, signal.SIGKILL, 1), (None, signal.SIGTERM, 143)]
)
def test_a_forked_rank_is_named_when_killed_and_saves_on_a_signal_to_all(rank, number, status):
    Path("slow").touch()
    with Job("env=gym", "env.entry_point=toys:Slow", "steps=64000", "launcher.num_cpu=3") as job:
        job.wait_for("stepping")
        ranks = [psutil.Process(each["pid"]) for each in info("run")["ranks"]]
        (first,) = {each.parent() for each in ranks}
        # A scheduler signals the processes that it started, which are not the ranks themselves.
        for each in first.parent().children() if rank is None else [ranks[rank]]:
            each.send_signal(number)
        assert job.wait() == status
    assert ("rank 2 was killed by SIGKILL" if rank else "Stopped by SIGTERM") in job.output
    assert "PID" not in job.output
