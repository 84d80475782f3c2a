"""However a run ends, it is saved and its status is true."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from jobs import WANDER, Job, placements
from mishaps import at, mishap
from running import DRILLBOOK, TINY, assert_same_run, command, info, train, wait_until

import drillbook
from drillbook.runner.storage.run_folder import RunFolder


@pytest.mark.parametrize(
    ("how", "cause"), [("SIGSEGV", "killed by SIGSEGV"), ("exit", "exited with status 0")]
)
def test_the_death_of_a_single_process_is_a_failure_with_its_cause(how, cause):
    done = command("train", *TINY, *mishap("Dying", how=how), "hydra.run.dir=run")
    assert (done.returncode, info("run")["status"]) == (1, "failed")
    assert cause in done.stderr
    assert cause in info("run")["error"]
    assert ("mishaps.py" in done.stderr) == (how == "SIGSEGV")


def test_a_job_of_a_sweep_that_exits_with_0_has_failed():
    done = command("train", "-m", *TINY, *mishap("Dying", how="exit"), "hydra.sweep.dir=sweep")
    assert (done.returncode, info("sweep/0")["status"]) == (1, "failed")


def test_a_callback_that_exits_fails_the_run():
    with pytest.raises(drillbook.RunError, match=r"mishaps\.py.*sys\.exit\(0\)"):
        train("run", at(128, "exit"))
    assert info("run")["status"] == "failed"
    assert "sys.exit(0)" in info("run")["error"]
    drillbook.resume("run")
    assert (info("run")["status"], info("run")["error"]) == ("finished", None)


def test_an_env_that_leaks_files_is_not_bad_input():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    done = command("train", *TINY, *mishap("Leaking"), "hydra.run.dir=run", preexec_fn=limit)
    assert (done.returncode, info("run")["status"]) == (1, "failed")
    assert "Too many open files" in info("run")["error"]
    assert "run.json" not in done.stderr


@pytest.mark.parametrize("placement", placements("subproc", "mpich"))
def test_a_hangup_saves(placement):
    Path("hold").touch()
    with Job(*mishap("Talking"), *placement) as job:
        job.wait_for("holding")
        os.killpg(job.process.pid, signal.SIGHUP)
        wait_until(lambda: "Saving after" in job.output)
        Path("hold").unlink()
        assert job.wait() == 128 + signal.SIGHUP
    assert (info("run")["status"], RunFolder("run").checkpoints.steps()) == ("stopped", [64])


def test_a_run_under_nohup_outlives_its_terminal_and_a_hangup():
    Path("hold").touch()
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [DRILLBOOK, "train", *TINY, *mishap("Talking"), "hydra.run.dir=run"],
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    ) as process:
        os.close(theirs)
        wait_until(lambda: Path("holding").exists() or process.poll() is not None)
        os.close(ours)
        os.killpg(process.pid, signal.SIGHUP)
        Path("hold").unlink()
    assert (process.returncode, info("run")["status"]) == (0, "finished")


def test_a_signal_in_the_last_iteration_stops_the_calling_program():
    with pytest.raises(SystemExit) as leaving:
        train("run", at(256, "SIGTERM"))
    assert (leaving.value.code, info("run")["status"]) == (128 + signal.SIGTERM, "finished")


def test_the_clock_saves_a_run_and_changes_nothing():
    config = [*WANDER, "env.wrappers=[mishaps:Warming]", "checkpoint.every=128", "steps=512"]
    with pytest.raises(ZeroDivisionError):
        train("run", *config, at(512, "raise"), "checkpoint.seconds=1e-9")
    assert RunFolder("run").checkpoints.steps() == [128, 256, 384, 448]
    assert_same_run(drillbook.resume("run").run_dir, train("sound", *config))
    assert RunFolder("run").checkpoints.steps() == RunFolder("sound").checkpoints.steps()
