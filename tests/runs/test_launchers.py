import os
import subprocess
from pathlib import Path

import pytest
from jobs import MPICH, OPEN_MPI, WANDER, Job, needs_open_mpi
from running import TINY, command, episodes, info, rows, train
from wandb_files import wandb_files

import drillbook
from drillbook.common.allocation import available_cores
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.config.launcher_schema import LauncherConfig
from drillbook.runner.launch.mpiexec import mpiexec_command
from drillbook.runner.planning.jobs import make_plan
from drillbook.runner.storage.run_folder import RunFolder
from drillbook.runner.training.preflight import Preflight


def test_more_ranks_than_envs_and_cores_with_workers_from_an_environment_that_is_not_activated():
    config = ["env=gym", "env.entry_point=toys:Reporting", "num_envs=1", "wandb.mode=offline"]
    placement = ["launcher.num_cpu=4", "launcher.env_workers=1", "launcher.threads=null"]
    plain = {**os.environ, "PATH": "/usr/bin:/bin"}
    done = command("train", *TINY, *config, *placement, "hydra.run.dir=run", env=plain)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("num_envs is raised from 1 to 4") == 1
    assert len({rank["pid"] for rank in info("run")["ranks"]}) == info("run")["world_size"] == 4
    assert info("run")["threads"] == max(available_cores() // 4, 1)
    assert RunFolder("run").read_config()["num_envs"] == 4
    assert [(row["steps"], row["train/updates"]) for row in rows("run")][:2] == [(64, 4), (128, 8)]
    assert episodes("run") == [(3, 3)] * 84
    assert len(wandb_files("run")) == 1
    workers = [path.read_text().split() for path in Path().glob("environment-*")]
    assert len(workers) == 4
    assert not [name for names in workers for name in names if name.startswith(("PMI", "HYDI"))]


def test_a_joined_world_runs_one_job_in_one_folder_and_refuses_another_size():
    with Job("hydra.run.dir=run-${unique:}", prefix=[MPICH, "-n", "2"]) as job:
        assert job.wait() == 0
    (folder,) = Path().glob("run-*")
    assert (info(folder)["world_size"], len(rows(folder))) == (2, 4)

    with Job("launcher.num_cpu=3", prefix=[MPICH, "-n", "2"]) as job:
        assert job.wait() == 2
    assert job.output.count("this MPI world has 2 ranks") == 1
    assert not Path("run").exists()


@needs_open_mpi
@pytest.mark.parametrize("joined", [False, True])
def test_an_mpiexec_of_another_build_is_refused_before_training(joined, monkeypatch):
    monkeypatch.setenv("MPI4PY_MPIABI", "openmpi")
    prefix = [MPICH, "-n", "2"] if joined else []
    with Job("launcher.num_cpu=2", f"launcher.mpiexec={MPICH}", prefix=prefix) as job:
        assert job.wait() == 2
    assert "different MPI builds" in job.output
    assert not Path("run/metrics.jsonl").exists()


@pytest.mark.parametrize("mpiexec", [MPICH, pytest.param(OPEN_MPI, marks=needs_open_mpi)])
@pytest.mark.skipif(available_cores() < 2, reason="needs two cores")
def test_binding_and_further_arguments_reach_mpiexec(mpiexec):
    variable = ["-genv", "PROBE", "yes"] if mpiexec == MPICH else ["-x", "PROBE=yes"]
    config = LauncherConfig(num_cpu=2, bind_to="hwthread", mpiexec=mpiexec, mpiexec_args=variable)
    script = "echo $PROBE $(env -u OMP_NUM_THREADS nproc)"
    printed = subprocess.check_output([*mpiexec_command(config), "sh", "-c", script], text=True)
    assert printed.splitlines() == ["yes 1"] * 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["env=gym", "env.entry_point=space_toys:Random", "env.kwargs.done=text"], "Text"),
        (
            ["env=gym", "env.entry_point=space_toys:Random", "env.kwargs.seen=sequence"],
            "PadSequences",
        ),
        (["algo.network.encoder=cnn_large"], "algo.network.encoder: a CNN needs"),
        (["env=atari_pong", "algo.batch_size=1e9"], "algo.batch_size: the buffer would take"),
        (["hydra.run.dir=/dev/null/run"], "hydra.run.dir: cannot write"),
        (["hydra.run.dir=/proc/run"], "hydra.run.dir: cannot write"),
        (["launcher.num_cpu=2", "launcher.mpiexec=nowhere"], "launcher.mpiexec: nowhere was not"),
        (["env.step_timeout=1", "env.on_timeout=restart"], "env.on_timeout: only an env in a"),
        (["algo.name=toys:Wander"], "algo.name: toys:Wander must be a subclass"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(overrides, message):
    refused = command("train", *TINY, *overrides)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1), refused.stderr
    assert message in refused.stderr
    assert list(Path().iterdir()) == []


def test_a_missing_extra_is_named_with_its_install_command():
    Path("mujoco.py").write_text("raise ImportError('not installed')")
    refused = command("train", "env=hopper")
    assert refused.returncode == 2
    assert "pip install '.[mujoco]'" in refused.stderr


def test_a_folder_that_holds_a_run_stays_untouched_unless_overwrite_is_set():
    before = info(train("run", *WANDER))
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(drillbook.ConfigError, match="already holds a run"):
        train("run")
    assert info("run") == before
    train("run", "overwrite=true", "steps=64")
    assert (len(rows("run")), RunFolder("run").checkpoints.steps()) == (1, [64])
    assert Path("run/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(("overrides", "policy"), [([], "PASSIVE"), (["launcher.spin=true"], None)])
def test_idle_threads_sleep_unless_they_are_told_to_spin(overrides, policy, monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    train("run", *overrides)
    assert os.environ.get("OMP_WAIT_POLICY") == policy


def test_threads_are_told_to_sleep_before_a_user_s_algorithm_imports_torch(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    Path("mine.py").write_text("import os; print('policy', os.environ.get('OMP_WAIT_POLICY'))")
    assert "policy PASSIVE" in command("train", "algo.entry_point=mine:Learner").stdout


def test_memory_and_gpus_are_not_checked_for_other_machines():
    huge = ["algo=dqn", "algo.replay.size=1e13", "device=cuda"]
    (job,) = make_plan(Composer(config_folders()), huge, multirun=False).jobs
    assert Preflight(joined=False, on_other_machines=True).check(job.config).action.n == 2
    with pytest.raises(drillbook.ConfigError, match="the buffer would take"):
        Preflight(joined=False).check(job.config)
