"""What the environment says of the processes that `mpiexec` or `srun` started beside this one."""

import os
import re

# How a sweep tells a job at which GPU its ranks begin.
FIRST_GPU_VARIABLE = "DRILLBOOK_FIRST_GPU"


def number_in(name: str) -> int | None:
    """The first number in a variable. Slurm writes that of each node, as `16(x2),8`."""
    found = re.match(r"\d+", os.environ.get(name, ""))
    return int(found[0]) if found else None


def mpiexec_size() -> int | None:
    if "MPI_LOCALNRANKS" in os.environ or "SLURM_STEP_ID" not in os.environ:
        return number_in("OMPI_COMM_WORLD_SIZE") or number_in("PMI_SIZE")
    return number_in("OMPI_COMM_WORLD_SIZE")  # That `PMI_SIZE` would be srun's.


def srun_tasks() -> int:
    """How many tasks of `srun` run this very command."""
    if mpiexec_size() or _is_in_interactive_shell():
        return 1
    return number_in("SLURM_STEP_NUM_TASKS") or 1


def srun_offers_mpi() -> bool:
    """pip's MPICH aborts under PMIx, so that counts only if another library will be loaded."""
    if "PMI_RANK" in os.environ or "PMIX_RANK" not in os.environ:
        return "PMI_RANK" in os.environ
    import importlib.metadata

    is_chosen = "MPI4PY_LIBMPI" in os.environ or os.environ.get("MPI4PY_MPIABI") == "openmpi"
    return is_chosen or not any(importlib.metadata.distributions(name="mpich"))


def tasks_on_this_host() -> int | None:
    """Those that run this command, if `mpiexec` or `srun` started it."""
    if size := mpiexec_size():
        return number_in("OMPI_COMM_WORLD_LOCAL_SIZE") or number_in("MPI_LOCALNRANKS") or size
    if (tasks := srun_tasks()) > 1:
        return number_in("SLURM_STEP_TASKS_PER_NODE") or tasks
    return None


def _is_in_interactive_shell() -> bool:
    """Of `srun --pty`, only the first task has a shell, which gives each command its own group."""
    has_terminal = "SLURM_PTY_PORT" in os.environ and not number_in("SLURM_PROCID")
    return has_terminal and os.getpgrp() != number_in("SLURM_TASK_PID")
