"""Sweeps that submitit places. This Slurm has no accounting, and arrays of at most two jobs."""

import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from running import DRILLBOOK, TINY, assert_same_run, command, info, wait_until
from slurm_jobs import MOODY, held_job, queue, release_when_asked_to_stop, run_out_of_time, slurm

SWEEP = ["train", "-m", *TINY, *MOODY, "hydra/launcher=submitit_slurm", "hydra.sweep.dir=sweep"]
LOG = "sweep/0/output.log"


@pytest.fixture
def held_sweep():
    started = []

    def start(*overrides):
        Path("hold").touch()
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen([DRILLBOOK, *SWEEP, *overrides], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def assert_finished_after_one_stop(sweep, undisturbed):
    output, _ = sweep.communicate(timeout=300)
    assert sweep.returncode == 0, output
    assert [each["steps"] for each in info("sweep/0")["resumes"]] == [64]
    assert_same_run("sweep/0", undisturbed)


def test_more_jobs_than_an_array_takes_run_with_several_ranks_each(undisturbed):
    done = command(*SWEEP, "seed=0,1,2", "launcher.num_cpu=2")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stderr == ""
    ends = [info(f"sweep/{job}") for job in range(3)]
    assert [(each["status"], len(each["ranks"])) for each in ends] == [("finished", 2)] * 3
    assert_same_run("sweep/0", undisturbed)


def test_a_job_goes_on_after_a_requeue(held_sweep, undisturbed):
    sweep = held_sweep("launcher.num_cpu=2")
    slurm("scontrol", "requeue", held_job())
    release_when_asked_to_stop(LOG)
    assert_finished_after_one_stop(sweep, undisturbed)


def test_a_job_goes_on_after_its_time_limit(held_sweep, undisturbed):
    retries = ["hydra.launcher.max_num_timeout=1", "hydra.launcher.signal_delay_s=300"]
    sweep = held_sweep("launcher.num_cpu=2", *retries)
    run_out_of_time(held_job(), LOG)
    assert_finished_after_one_stop(sweep, undisturbed)


def test_a_job_that_dies_without_a_result_is_reported(held_sweep):
    sweep = held_sweep()
    job = held_job()
    psutil.Process(info("sweep/0")["ranks"][0]["pid"]).parent().kill()  # submitit's own task.
    output, _ = sweep.communicate(timeout=300)
    assert sweep.returncode == 1
    assert f"Slurm's job {job} ended as FAILED without a result" in output
    assert info("sweep/0")["status"] == "failed"


def test_a_signal_saves_the_running_job_and_cancels_the_pending_one(held_sweep):
    sweep = held_sweep("seed=0,1", "hydra.launcher.array_parallelism=1")
    wait_until(lambda: Path("holding").exists(), seconds=300)
    sweep.send_signal(signal.SIGINT)
    release_when_asked_to_stop(LOG)
    output, _ = sweep.communicate(timeout=300)
    assert sweep.returncode == 128 + signal.SIGINT, output
    assert (info("sweep/0")["status"], info("sweep/0")["steps"]) == ("stopped", 64)
    assert "failed" not in output
    assert not queue()


def test_the_pending_job_of_a_killed_command_is_not_submitted_twice(held_sweep):
    sweep = held_sweep("hydra.launcher.cpus_per_task=99")
    assert any("pending, for the reason PartitionConfig" in line for line in sweep.stdout)
    sweep.kill()
    sweep.wait()
    (job,) = queue()
    refused = command("resume", "sweep")
    assert (refused.returncode, list(queue())) == (2, [job])
    assert f"scancel {job}" in refused.stderr


def test_a_refused_submission_is_one_line_and_leaves_nothing():
    refused = command(*SWEEP, "seed=0,1", "hydra.launcher.partition=nowhere")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1), refused.stderr
    assert "invalid partition specified: nowhere" in refused.stderr
    assert not Path("sweep").exists()


def test_a_later_refusal_and_too_little_memory_fail_only_their_jobs():
    sizes = ["algo.batch_size=1e8", "steps=1e8", "hydra.launcher.mem_gb=1"]
    partitions = ["wandb.project=cpu,nowhere", "hydra.launcher.partition=${wandb.project}"]
    done = command(*SWEEP, *sizes, *partitions)
    assert done.returncode == 1
    assert "this Slurm job has 1.1 GB" in done.stderr
    assert "Slurm refused the job: " in done.stderr
