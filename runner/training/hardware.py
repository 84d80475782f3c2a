"""The automatic choices. They follow from the config and the hardware, and are then kept."""

import ctypes
import logging
import platform
from dataclasses import dataclass
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

from ...common.tasks import FIRST_GPU_VARIABLE, number_in, tasks_on_this_host
from ...contracts import Spaces
from ..config.schema import RunConfig

log = logging.getLogger(__name__)

# Compiling takes about a second. These are the seconds that it saves each time.
_SAVED_BY_UPDATE, _SAVED_BY_ACTION, _SAVED_BY_HEAVY_ACTION = 1e-3, 5e-5, 4e-4
_SECONDS_THAT_PAY = 5
_MOST_THREADS_FOR_LARGE_LAYERS = 4  # Compiled loops have one, and torch's have them all.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Choices:
    device: str
    compiled: bool


def choose(config: RunConfig, spaces: Spaces, recorded: dict[str, Any]) -> Choices:
    """`recorded` is run.json, which has the choices of a run that is being resumed."""
    heavy = config.algo.is_compute_bound(spaces)
    device: str = config.device
    if device == "auto":
        device = recorded.get("device") or automatic_device(config, _gpus() if heavy else 0)
        if device != "cpu" and not _gpus():
            log.warning("This run began on a GPU and there is none here. It goes on on the CPU.")
            device = "cpu"

    compiled = recorded.get("compiled") if config.compile == "auto" else config.compile
    if config.compile == "auto" and device != "cpu" and not recorded.get("device"):
        compiled = True  # It starts on a GPU or moves to one, where graphs always pay.
    if compiled is None:
        is_outrun = heavy and (config.launcher.threads or 1) > _MOST_THREADS_FOR_LARGE_LAYERS
        compiled = device != "cpu" or (_compiling_pays(config, heavy) and not is_outrun)
    return Choices(device, bool(compiled))


def automatic_device(config: RunConfig, gpus: int) -> str:
    """Ranks that share a GPU each pay for a CUDA context, and take turns with small batches."""
    ranks = min(tasks_on_this_host() or config.launcher.ranks, config.launcher.ranks)
    if 0 < gpus < ranks:
        log.info(
            "This host has more ranks (%d) than GPUs (%d), so they train on the CPU. For a GPU, "
            "use launcher=subproc or device=cuda.",
            *(ranks, gpus),
        )
    return "cuda" if ranks <= gpus else "cpu"


def _gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def gpu_of(device: str, local_rank: int, gpus: int) -> int:
    if (named := torch.device(device).index) is not None:
        return named
    return ((number_in(FIRST_GPU_VARIABLE) or 0) + local_rank) % gpus


def _compiling_pays(config: RunConfig, heavy: bool) -> bool:
    unit, amount = config.budget
    if unit == "seconds":
        return amount >= _SECONDS_THAT_PAY
    # An episode's length is not known yet, and 200 steps are a modest guess.
    steps_per_unit = {"steps": 1, "iterations": config.algo.steps_per_iteration(), "episodes": 200}
    by_action = _SAVED_BY_HEAVY_ACTION if heavy else _SAVED_BY_ACTION
    saved = config.algo.updates_per_step() * _SAVED_BY_UPDATE + by_action / config.num_envs
    return amount * steps_per_unit[unit] * saved >= 1


def set_up_torch(device: str, threads: int, local_rank: int) -> torch.device:
    # NumPy's products here are small, and its threads spin. A BLAS on OpenMP, as torch has on
    # aarch64, shares torch's count of threads.
    ThreadpoolController().select(threading_layer="pthreads").limit(limits=1)
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is a fresh mapping, whose pages all fault in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**29)
    if device == "cpu":
        return torch.device("cpu")
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.allow_tf32 = False  # Float32 on every device, as in matrix products.
    torch.cuda.set_device(gpu_of(device, local_rank, torch.cuda.device_count()))
    return torch.device("cuda", torch.cuda.current_device())
