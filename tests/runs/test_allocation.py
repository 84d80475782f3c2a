"""What a container, a Slurm job or a launcher leaves us of a machine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from jobs import MPICH, OPEN_MPI, Job, needs_open_mpi
from namespaces import after_mounting, needs_namespaces

from drillbook.common import allocation
from drillbook.common.tasks import FIRST_GPU_VARIABLE
from drillbook.envs.factory import probe_spaces
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.config.launcher_schema import LauncherConfig
from drillbook.runner.launch.mpiexec import mpiexec_command
from drillbook.runner.launch.world import announced_size
from drillbook.runner.planning.cores import first_free_gpu
from drillbook.runner.planning.jobs import make_plan
from drillbook.runner.training.hardware import automatic_device, choose, gpu_of

STEP = "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_TASKS_PER_NODE=4 SLURM_PROCID=0"
SHELL = f"{STEP} SLURM_PTY_PORT=1 SLURM_TASK_PID=1"
SMALL_SHM = after_mounting("mount -t tmpfs -o size=64m none /dev/shm")


def config_of(*overrides, world_size=None):
    overrides = ["use_recipes=false", *overrides]
    return make_plan(Composer(config_folders()), overrides, False, world_size).jobs[0].config


@pytest.fixture
def variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM")]:
        monkeypatch.delenv(name)
    return lambda text: [monkeypatch.setenv(*each.split("=")) for each in text.split()]


@pytest.fixture
def cgroups(monkeypatch, variables):
    """Lays out the kernel's files, on a host of 64 cores."""

    def lay_out(own="", files=(), bound_to=64):
        for name, text in {"own": own, **dict(files)}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        monkeypatch.setattr(allocation, "_affinity", lambda pid: 64 if pid else bound_to)

    monkeypatch.setattr(allocation, "_OWN_CGROUPS", Path("own"))
    monkeypatch.setattr(allocation, "_CGROUP_ROOT", Path())
    allocation.cpu_quotas.cache_clear()
    yield lay_out
    allocation.cpu_quotas.cache_clear()


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n", "memory.max": "1000000\n"}, 2),
        ("0::/\n", {"cpu.max": "50000 100000\n", "memory.max": "1000000\n"}, 1),
        (
            "0::/job/step\n",
            {"job/cpu.max": "800000 100000", "job/step/cpu.max": "max 100000"}
            | {"job/memory.max": "1000000", "job/step/memory.max": "max"},
            8,
        ),
        (
            "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n1:name=systemd:/\n",
            {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}
            | {"memory/memory.limit_in_bytes": "1000000"},
            3,
        ),
        (
            "4:memory:/\n2:cpu:/\n",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}
            | {"memory/memory.limit_in_bytes": "1000000"},
            64,
        ),
    ],
)
def test_a_cgroup_limits_the_threads_and_the_memory(own, files, cores, cgroups):
    cgroups(own, files)
    assert config_of().launcher.threads == cores
    assert allocation.available_memory() == (1_000_000, "this container or cgroup")


@pytest.mark.parametrize(
    ("given", "bound_to", "world_size", "threads"),
    [
        (f"{STEP} SLURM_CPUS_PER_TASK=8 SLURM_CPUS_ON_NODE=32", 8, 4, 8),
        (f"{STEP} SLURM_CPUS_PER_TASK=8 SLURM_CPUS_ON_NODE=32", 64, 4, 8),
        (f"{STEP} SLURM_CPUS_ON_NODE=12 SLURM_STEP_TASKS_PER_NODE=2(x2)", 64, 4, 6),
        (f"{SHELL} SLURM_CPUS_ON_NODE=4", 64, None, 4),
        ("SLURM_CPUS_PER_TASK=6 SLURM_CPUS_ON_NODE=6", 64, None, 6),
        ("SLURM_CPUS_PER_TASK=6 SLURM_CPUS_ON_NODE=6 PMI_SIZE=2 MPI_LOCALNRANKS=2", 64, 2, 3),
        ("PMI_SIZE=8 MPI_LOCALNRANKS=4", 64, 8, 16),
        ("OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=4", 8, 4, 8),
    ],
)
def test_a_rank_has_the_threads_that_it_is_allotted(
    given, bound_to, world_size, threads, cgroups, variables
):
    cgroups(bound_to=bound_to)
    variables(given)
    assert config_of(world_size=world_size).launcher.threads == threads


@pytest.mark.parametrize(
    "given", ["SLURM_MEM_PER_NODE=600", "SLURM_MEM_PER_CPU=200 SLURM_CPUS_ON_NODE=3"]
)
def test_a_slurm_job_limits_the_memory(given, variables):
    variables(given)
    assert allocation.available_memory() == (600 * 2**20, "this Slurm job")


@pytest.mark.parametrize(
    ("given", "size"),
    [
        (f"{STEP} PMI_SIZE=4 PMI_RANK=0", 4),
        (f"{STEP} PMIX_RANK=0 MPI4PY_MPIABI=openmpi", 4),
        (f"{STEP} PMIX_RANK=0", None),
        (STEP, None),
        (f"{STEP} SLURM_STEP_NUM_TASKS=1 PMI_SIZE=1 PMI_RANK=0", None),
        (f"{SHELL} PMI_SIZE=4 PMI_RANK=0", None),
        (f"{SHELL} PMI_SIZE=4 PMI_RANK=0 SLURM_TASK_PID=OURS", 4),
        (f"{SHELL} PMI_SIZE=2 PMI_RANK=0 MPI_LOCALNRANKS=2", 2),
        (f"{SHELL} PMI_SIZE=4 OMPI_COMM_WORLD_SIZE=3", 3),
    ],
)
def test_which_tasks_are_a_world(given, size, variables):
    variables(given.replace("OURS", str(os.getpgrp())))
    assert announced_size() == size


@pytest.mark.parametrize("mpiexec", [MPICH, pytest.param(OPEN_MPI, marks=needs_open_mpi)])
def test_within_a_slurm_step_ranks_start_without_srun(mpiexec, variables, monkeypatch):
    variables(f"{STEP} SLURMD_NODENAME=n1 SLURM_JOBID=1 SLURM_NODELIST=n[1-2] SLURM_NNODES=2")
    variables("SLURM_TASKS_PER_NODE=1(x2) OMP_WAIT_POLICY=PASSIVE")
    Path("srun").symlink_to("/bin/false")
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    command = mpiexec_command(LauncherConfig(num_cpu=2, mpiexec=mpiexec), os.environ)
    assert mpiexec == MPICH or "OMP_WAIT_POLICY" in command
    printed = subprocess.check_output([*command, "printenv", "OMP_WAIT_POLICY"], timeout=60)
    assert printed.split() == [b"PASSIVE"] * 2


@needs_namespaces
def test_16_ranks_sum_within_the_shared_memory_of_a_container():
    program = (
        "import shutil, numpy; from drillbook.runner.launch.world import join; ranks = join(16);"
        "assert set(ranks.sum(numpy.ones(2**19))) == {16}; ranks.gather(bytes(2**21));"
        "ranks.rank or print(shutil.disk_usage('/dev/shm').used); ranks.broadcast(None)"
    )
    command = [*SMALL_SHM, MPICH, "-n", "16", sys.executable, "-c", program]
    assert 16 * 2**20 < int(subprocess.check_output(command, timeout=300)) < 16 * 2_300_000


@needs_namespaces
def test_more_ranks_than_the_shared_memory_takes_are_refused():
    with Job("launcher.num_cpu=32", prefix=SMALL_SHM) as job:
        assert job.wait() == 2
    assert "32 ranks need 74 MB of /dev/shm, and 67 MB are free" in job.output
    assert not Path("run").exists()


def test_jobs_and_ranks_take_the_gpus_in_turn(monkeypatch):
    one, two, on_cpu = config_of(), config_of("launcher.num_cpu=2"), config_of("device=cpu")
    running = []
    for config in (one, on_cpu, one, two, one):
        running.append((first_free_gpu(config, running), config))
    assert [first for first, config in running if config != on_cpu] == [0, 1, 2, 4]
    del running[2]
    assert first_free_gpu(one, running) == 1

    monkeypatch.setenv(FIRST_GPU_VARIABLE, "2")
    assert [gpu_of("cuda", rank, gpus=3) for rank in range(3)] == [2, 0, 1]
    assert [gpu_of("cuda:1", rank, gpus=3) for rank in range(3)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("ranks", "gpus", "device"), [(1, 0, "cpu"), (1, 1, "cuda"), (4, 4, "cuda"), (16, 1, "cpu")]
)
def test_auto_gives_no_two_ranks_one_gpu(ranks, gpus, device):
    assert automatic_device(config_of(f"launcher.num_cpu={ranks}"), gpus) == device


@pytest.mark.parametrize(("recorded", "compiled"), [(None, True), ("cuda:1", False)])
def test_an_eager_run_that_moves_to_a_gpu_gets_graphs(recorded, compiled):
    config = config_of("device=cuda:1")
    choices = choose(config, probe_spaces(config.env), {"device": recorded, "compiled": False})
    assert (choices.device, choices.compiled) == ("cuda:1", compiled)
