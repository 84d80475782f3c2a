"""Single runs under srun and sbatch."""

import os
import pty
import shlex
import subprocess
from pathlib import Path

import pytest
from doc_pages import all_snippets
from jobs import OPEN_MPI, needs_open_mpi
from running import TINY, assert_same_run, info, wait_until
from slurm_jobs import MOODY, held_job, queue, release_when_asked_to_stop, run_out_of_time, slurm

from drillbook.common.allocation import available_cores

TRAIN = ["drillbook", "train", *TINY, *MOODY, "hydra.run.dir=run"]


def srun(*words):
    return subprocess.run(["srun", *words], capture_output=True, text=True, timeout=300)


def submit_the_docs_script():
    (script,) = [each for each in all_snippets() if each.saved_as == "train.sbatch"]
    Path("train.sbatch").write_text(script.text)
    small = ["--nodes=1", "--ntasks-per-node=2", "--output=job.log"]
    return slurm("sbatch", "--parsable", *small, "train.sbatch", "run", *TINY, *MOODY)


def assert_finished_after_one_stop(undisturbed):
    wait_until(lambda: not queue(), seconds=300)
    assert info("run")["status"] == "finished", Path("job.log").read_text()
    assert [each["steps"] for each in info("run")["resumes"]] == [64]
    assert_same_run("run", undisturbed)


def test_the_tasks_of_srun_are_the_ranks_and_their_cpus_the_threads():
    done = srun("--mpi=pmi2", "--ntasks=2", "--cpus-per-task=2", *TRAIN, "launcher.threads=null")
    assert done.returncode == 0, done.stderr
    assert (info("run")["world_size"], info("run")["threads"]) == (2, min(available_cores(), 2))


def test_the_script_in_the_docs_goes_on_after_its_time_limit(undisturbed):
    Path("hold").touch()
    submit_the_docs_script()
    run_out_of_time(held_job(), "job.log")
    assert_finished_after_one_stop(undisturbed)


def test_the_script_in_the_docs_goes_on_after_a_requeue(undisturbed):
    Path("hold").touch()
    submit_the_docs_script()
    slurm("scontrol", "requeue", held_job())
    release_when_asked_to_stop("job.log")
    assert_finished_after_one_stop(undisturbed)


@pytest.mark.parametrize("mpi", [[], pytest.param([OPEN_MPI], marks=needs_open_mpi)])
def test_a_batch_script_starts_its_own_ranks(mpi):
    ranks = ["launcher.num_cpu=2", *(f"launcher.mpiexec={each}" for each in mpi)]
    slurm("sbatch", "--cpus-per-task=2", "--output=job.log", f"--wrap={shlex.join(TRAIN + ranks)}")
    wait_until(lambda: not queue(), seconds=300)
    assert info("run")["status"] == "finished", Path("job.log").read_text()
    assert len(info("run")["ranks"]) == 2


@pytest.mark.parametrize(("mpi", "ranks"), [("none", 1), ("pmi2", 2)])
def test_an_interactive_shell_of_four_tasks_is_no_world(mpi, ranks):
    keyboard, terminal = pty.openpty()
    shell = ["srun", f"--mpi={mpi}", "--ntasks=4", "--pty", "bash", "--norc"]
    typed = f"{shlex.join(TRAIN)} launcher.num_cpu={ranks} >job.log 2>&1; exit\n"
    with subprocess.Popen(shell, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        try:
            os.write(keyboard, typed.encode())
            assert process.wait(300) == 0, Path("job.log").read_text()
        finally:
            process.kill()
    assert (info("run")["status"], info("run")["world_size"]) == ("finished", ranks)


def test_a_forgotten_mpi_option_is_named():
    refused = srun("--ntasks=2", *TRAIN)
    assert refused.returncode == 2
    assert "`srun --mpi=pmi2`" in refused.stderr
    assert not Path("run").exists()


def test_tasks_without_mpi_each_make_a_run_on_their_own_cpu():
    own = "launcher=local launcher.threads=null seed=$SLURM_PROCID hydra.run.dir=run$SLURM_PROCID"
    done = srun("--ntasks=2", "sh", "-c", f"{shlex.join(TRAIN)} {own}")
    assert done.returncode == 0, done.stderr
    assert [(info(run)["steps"], info(run)["threads"]) for run in ("run0", "run1")] == [
        (256, 1)
    ] * 2


@pytest.mark.parametrize("memory", ["--mem=1G", "--mem-per-cpu=512"])
def test_the_job_s_memory_limits_the_buffer(memory):
    huge = ["algo.batch_size=1e10", "steps=1e10"]
    refused = srun(memory, "--cpus-per-task=2", *TRAIN, *huge)
    assert refused.returncode == 2
    assert "this Slurm job has 1.1 GB" in refused.stderr
