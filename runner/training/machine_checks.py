"""Refuses a run that does not fit the machine, the container or the Slurm job that it is in."""

import shutil
from pathlib import Path

from ...common.allocation import available_memory
from ...common.tasks import srun_tasks, tasks_on_this_host
from ...contracts import ConfigError, Spaces
from ..config.schema import RunConfig

_SHARED_MEMORY = Path("/dev/shm")
_SHARED_BYTES_OF_A_RANK = 2_300_000  # MPICH's queues, and a row of the shared sum.


def check_machine(config: RunConfig, spaces: Spaces, joined: bool) -> None:
    _check_memory(config, spaces, joined)
    if config.device.startswith("cuda"):
        _check_gpu(config.device)
    if not joined and not config.launcher.hostfile:
        _check_shared_memory(config.launcher.ranks)


def check_tasks_form_a_world(config: RunConfig, joined: bool) -> None:
    if not joined and config.launcher.name == "mpi" and (tasks := srun_tasks()) > 1:
        raise ConfigError(
            f"srun started {tasks} tasks that our MPI cannot join. For one run on all of them, "
            "use `srun --mpi=pmi2`. For a run in each, add launcher=local.",
            "launcher",
        )


def _check_memory(config: RunConfig, spaces: Spaces, joined: bool) -> None:
    key, needed = config.algo.buffer_bytes_within(spaces, config.steps)
    other_key, each = config.algo.per_env_buffer_bytes(spaces)
    if config.num_envs * each > needed:
        key = other_key
    needed += config.num_envs * each
    if joined or config.launcher.hostfile:
        # How a host file's ranks are placed is not known here.
        needed = needed * ((joined and tasks_on_this_host()) or 1) // config.launcher.ranks
    present, owner = available_memory()
    if needed > present:
        raise ConfigError(
            f"the buffer would take {needed / 1e9:,.1f} GB, and {owner} has "
            f"{present / 1e9:,.1f} GB of memory. Lower it.",
            key,
        )


def _check_shared_memory(ranks: int) -> None:
    if ranks == 1 or not _SHARED_MEMORY.is_dir():
        return
    needed, space = ranks * _SHARED_BYTES_OF_A_RANK, shutil.disk_usage(_SHARED_MEMORY)
    if space.total and needed > space.free:  # A tmpfs without a limit has a size of 0.
        raise ConfigError(
            f"{ranks} ranks need {needed / 1e6:,.0f} MB of {_SHARED_MEMORY}, and "
            f"{space.free / 1e6:,.0f} MB are free. Use fewer, or enlarge it, as with "
            "`docker run --shm-size=1g`.",
            "launcher.num_cpu",
        )


def _check_gpu(device: str) -> None:
    import torch

    if not torch.cuda.is_available():
        raise ConfigError("torch finds no CUDA GPU here. Use auto or cpu.", "device")
    if (torch.device(device).index or 0) >= (count := torch.cuda.device_count()):
        raise ConfigError(f"there is no {device}. The last GPU here is cuda:{count - 1}.", "device")
