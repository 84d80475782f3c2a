"""Signals, kills and requeues."""

import os
import signal
from pathlib import Path

import psutil
import pytest
from running import TINY, assert_same_run, info, train, wait_until

import drillbook
from drillbook.contracts import ConfigError


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until_asked_to_stop(run):
    wait_until(lambda: "Saving after this iteration" in Path(run, "output.log").read_text())


def test_ctrl_c_saves_and_a_moved_sweep_resumes_exactly(held_sweep, moody):
    sweep = held_sweep(*TINY, "seed=1,2", "sweep.cores=1")
    with pytest.raises(ConfigError, match="in use"):
        drillbook.resume("sweep")

    os.killpg(sweep.pid, signal.SIGINT)
    wait_until_asked_to_stop("sweep/0")
    Path("hold").unlink()
    output, _ = sweep.communicate(timeout=120)

    assert sweep.returncode == 128 + signal.SIGINT
    assert f"drillbook resume {Path('sweep').absolute()}" in output
    assert (info("sweep/0")["status"], info("sweep/0")["steps"]) == ("stopped", 64)
    assert not Path("sweep/1").exists()

    Path("sweep").rename("moved ${here}")
    drillbook.resume("moved ${here}", ["steps=320", "sweep.cores=2"])
    for job, seed in (("0", 1), ("1", 2)):
        whole = train(f"whole{job}", *moody, f"seed={seed}", "steps=320")
        assert_same_run(Path("moved ${here}", job), whole)


def test_a_second_ctrl_c_ends_a_job_that_cannot_save(held_sweep):
    sweep = held_sweep(*TINY)
    job = psutil.Process(info("sweep/0")["ranks"][0]["pid"])
    sweep.terminate()
    wait_until_asked_to_stop("sweep/0")
    sweep.send_signal(signal.SIGINT)

    assert sweep.wait(120) == 128 + signal.SIGINT
    wait_until(lambda: is_gone(job))


def test_a_hangup_saves_the_jobs(held_sweep):
    sweep = held_sweep(*TINY)
    os.killpg(sweep.pid, signal.SIGHUP)
    wait_until_asked_to_stop("sweep/0")
    Path("hold").unlink()
    assert sweep.wait(120) == 128 + signal.SIGHUP
    assert (info("sweep/0")["status"], info("sweep/0")["steps"]) == ("stopped", 64)


def test_no_job_outlives_a_killed_sweep(held_sweep):
    sweep = held_sweep(*TINY, until="sweep/0/run.json")
    jobs = psutil.Process(sweep.pid).children(recursive=True)
    assert jobs
    sweep.kill()
    wait_until(lambda: all(map(is_gone, jobs)))


def test_a_requeued_submitit_job_resumes(held_sweep):
    from submitit import JobEnvironment

    sweep = held_sweep(*TINY, "hydra/launcher=submitit_local", "hydra.launcher.timeout_min=9")
    task = psutil.Process(info("sweep/0")["ranks"][0]["pid"]).parent()
    assert task.environ()["SUBMITIT_LOCAL_TIMEOUT_S"] == "540"

    task.send_signal(signal.Signals[f"SIG{JobEnvironment.USR_SIG}"])
    wait_until_asked_to_stop("sweep/0")
    Path("hold").unlink()
    output, _ = sweep.communicate(timeout=120)

    assert sweep.returncode == 0, output
    end = info("sweep/0")
    assert (end["status"], end["steps"]) == ("finished", 256)
    assert [each["steps"] for each in end["resumes"]] == [64]
