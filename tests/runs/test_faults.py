"""Faults and signals, on real processes."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from jobs import MPICH, OPEN_MPI, PLACEMENTS, WANDER, Job, needs_open_mpi, placements
from running import assert_same_run, command, episodes, info, rows, train, wait_until, weights
from wandb_files import records, wandb_files

import drillbook
from drillbook.runner.storage.run_folder import RunFolder

SLOW = ["env=gym", "env.entry_point=toys:Slow"]


def faulty(fault, **kwargs):
    Path("armed").touch()
    settings = [f"env.kwargs.{key}={value}" for key, value in {"fault": fault, **kwargs}.items()]
    return ["env=gym", "env.entry_point=toys:Faulty", "checkpoint.every=64", *settings]


@pytest.mark.parametrize("placement", placements("subproc", "mpich+workers", "openmpi"))
def test_an_error_ends_the_job_with_its_own_traceback_once(placement):
    with Job(*faulty("raise_everywhere"), *placement, "wandb.mode=offline") as job:
        assert job.wait() == 1
    assert job.output.count("ZeroDivisionError: the simulator broke") == 1
    assert job.output.count("Traceback") == 1
    assert (info("run")["status"], info("run")["steps"]) == ("failed", 128)
    assert [each.exit_code for each in records(*wandb_files("run"), "exit")] == [1]


def test_an_error_on_another_rank_of_a_joined_world_is_recorded():
    with Job(*faulty("raise", rank=1), prefix=[MPICH, "-n", "2"]) as job:
        assert job.wait() == 1
    assert job.output.count("the simulator broke\n") == 1
    assert "Rank 1 failed" in job.output
    assert info("run")["status"] == "failed"


@pytest.mark.parametrize("placement", placements("mpich", "openmpi"))
def test_a_killed_rank_is_named_with_its_signal(placement):
    with Job(*faulty("SIGKILL", rank=1), *placement) as job:
        assert job.wait() == 1
    assert "rank 1" in job.output
    assert "signal 9" in job.output
    assert "=====" not in job.output  # MPICH's own banner, which names no rank.
    assert info("run")["status"] == "failed"


@pytest.mark.parametrize(
    ("fault", "launcher", "message"),
    [
        ("raise", "local", "the simulator broke"),
        ("SIGSEGV", "subproc", "env worker of envs 0 to 3 was killed by SIGSEGV"),
        ("hang", "local", "timeout: env 0 hung"),
        ("hang", "subproc", "timeout: env 0 hung"),
        ("nan_observation", "local", r"env 0 .* non-finite observation\[1\], nan, in step"),
        ("inf_reward", "subproc", "env 0 .* non-finite reward, inf"),
        ("huge_reward", "local", "the loss is not finite"),
    ],
)
@pytest.mark.parametrize("at", [3, 40], ids=["before any checkpoint", "later"])
def test_a_fault_is_named_and_the_folder_resumes(fault, launcher, message, at):
    with pytest.raises(Exception, match=message):
        train("run", *faulty(fault, at=at), f"launcher={launcher}", "env.step_timeout=0.5")
    assert info("run")["status"] == "failed"
    assert RunFolder("run").checkpoints.steps() == ([64, 128] if at == 40 else [])
    assert_same_run(drillbook.resume("run").run_dir, train("sound", *WANDER))


def test_a_hang_that_python_cannot_interrupt_still_ends_the_job():
    with Job(*faulty("hang_natively", at=1), "env.step_timeout=0.2") as job:
        assert job.wait() == 1
    assert "Timeout" in job.output
    assert "toys.py" in job.output
    assert RunFolder("run").read_info()["status"] == "failed"


def test_a_native_hang_is_caught_from_the_first_moment_of_the_watch():
    script = (
        "import numpy; from drillbook.envs import watchdog; watchdog._GRACE_SECONDS = 0.1; "
        "watchdog.WATCHDOG.watch(range(1), numpy.ones(1), 0.01); sum(range(10**15))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, b"Timeout" in done.stderr) == (1, True)


def test_a_hung_env_is_restarted_and_the_others_in_its_worker_carry_on():
    restart = ["launcher=subproc", "env.step_timeout=1", "env.on_timeout=restart", "steps=64"]
    folder = train("run", *faulty("hang", at=3), *restart)
    assert (info(folder)["status"], rows(folder)[-1]["env/restarts"]) == ("finished", 1)
    sound = episodes(train("sound", *WANDER, "steps=64"))
    assert [length for _, length in episodes(folder) if length < 5] == [3]
    assert set(sound) & set(episodes(folder))


@pytest.mark.parametrize(
    ("number", "placement"),
    [
        (signal.SIGINT, PLACEMENTS["subproc"]),
        (signal.SIGTERM, PLACEMENTS["local"]),
        (signal.SIGINT, PLACEMENTS["mpich"]),
        pytest.param(signal.SIGTERM, PLACEMENTS["openmpi"], marks=needs_open_mpi),
    ],
)
def test_a_signal_saves_and_says_how_to_resume(number, placement):
    Path("slow").touch()
    with Job(*SLOW, *placement, "steps=64000", "hydra.run.dir='my run'") as job:
        job.wait_for("stepping")
        os.killpg(job.process.pid, number)
        assert job.wait() == 128 + number
    assert info("my run")["status"] == "stopped"
    assert RunFolder("my run").checkpoints.steps() == [rows("my run")[-1]["steps"]]
    printed = job.output.partition("Continue with: ")[2].splitlines()[0]
    assert shlex.split(printed) == ["drillbook", "resume", str(Path("my run").absolute())]


@pytest.mark.parametrize(
    ("mpiexec", "number"),
    [
        ([MPICH], signal.SIGTERM),
        pytest.param(
            [OPEN_MPI, "--allow-run-as-root", "--oversubscribe"],
            signal.SIGUSR1,
            marks=needs_open_mpi,
        ),
    ],
)
def test_a_joined_world_saves_on_a_signal_to_its_mpiexec(mpiexec, number):
    Path("slow").touch()
    with Job(*SLOW, "steps=64000", prefix=[*mpiexec, "-n", "2"]) as job:
        job.wait_for("stepping")
        job.process.send_signal(number)
        assert job.wait() == 128 + number
    assert (info("run")["status"], info("run")["world_size"]) == ("stopped", 2)
    assert len(weights("run"))


@pytest.mark.parametrize("placement", placements("subproc", "mpich"))
def test_a_second_ctrl_c_ends_the_job_at_once(placement):
    Path("slow").touch()
    with Job(*SLOW, "env.kwargs.seconds=1000", *placement) as job:
        job.wait_for("stepping")
        os.killpg(job.process.pid, signal.SIGINT)
        wait_until(lambda: "second Ctrl-C" in job.output)
        time.sleep(0.5)  # Python can miss a signal just as it goes back to a blocking read.
        os.killpg(job.process.pid, signal.SIGINT)
        assert job.wait() == 130


@pytest.mark.parametrize("placement", placements("mpich+workers", "openmpi"))
def test_nothing_outlives_a_killed_parent_and_its_folder_counts_as_failed(placement):
    Path("slow").touch()
    with Job(*SLOW, "env.kwargs.seconds=1000", *placement, "wandb.mode=offline") as job:
        job.wait_for("stepping")
        job.wait_for("run/wandb")
        shared = {m.path for p in job.processes() for m in p.memory_maps() if "/dev/shm" in m.path}
        assert RunFolder("run").read_info()["status"] == "running"
        for second in (["resume", "run"], ["train", "hydra.run.dir=run", "overwrite=true"]):
            refused = command(*second)
            assert (refused.returncode, "in use" in refused.stderr) == (2, True)
        job.process.kill()
        job.wait()
    assert [path for path in shared if Path(path).exists()] == []
    assert RunFolder("run").read_info()["status"] == "failed"


def test_training_goes_on_when_wandb_dies():
    Path("slow").touch()
    with Job(*SLOW, "wandb.mode=offline", "steps=640") as job:
        job.wait_for("run/wandb/rows.json")
        (core,) = [each for each in job.processes() if each.name() == "wandb-core"]
        core.kill()
        assert job.wait() == 0
    assert (info("run")["status"], len(rows("run"))) == ("finished", 10)


def test_a_full_disk_fails_the_run_and_keeps_the_last_checkpoint():
    disk = Path("disk")
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=480k", "none", disk], check=False
    ).returncode:
        pytest.skip("needs the right to mount")
    try:
        with pytest.raises(drillbook.RunError, match="No space left on device"):
            train("disk/run", *WANDER, "checkpoint.every=64", "checkpoint.keep=99")
        folder = RunFolder("disk/run")
        assert folder.read_info()["status"] == "failed"
        assert folder.checkpoints.find().steps == folder.checkpoints.steps()[-1] == 192
        subprocess.run(["mount", "-o", "remount,size=9m", disk], check=True)
        assert_same_run(drillbook.resume(folder.path).run_dir, train("sound", *WANDER))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
