"""The automatic choices. They follow from the config and the hardware, and are then kept."""

import ctypes
import logging
import platform
from dataclasses import dataclass
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from ...contracts import Spaces
from ..config.schema import RunConfig

log = logging.getLogger(__name__)

# Compiling takes about a second. These are the seconds that it saves each time.
_SAVED_BY_UPDATE, _SAVED_BY_ACTION = 1e-3, 5e-5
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
        device = recorded.get("device") or (
            "cuda" if heavy and torch.cuda.is_available() else "cpu"
        )
        if device == "cuda" and not torch.cuda.is_available():
            log.warning("This run began on a GPU and there is none here. It goes on on the CPU.")
            device = "cpu"

    compiled = recorded.get("compiled") if config.compile == "auto" else config.compile
    if compiled is None:
        is_outrun = heavy and (config.launcher.threads or 1) > _MOST_THREADS_FOR_LARGE_LAYERS
        compiled = device == "cuda" or (_compiling_pays(config) and not is_outrun)
    return Choices(device, bool(compiled))


def _compiling_pays(config: RunConfig) -> bool:
    unit, amount = config.budget
    if unit == "seconds":
        return amount >= _SECONDS_THAT_PAY
    # An episode's length is not known yet, and 200 steps are a modest guess.
    steps_per_unit = {"steps": 1, "iterations": config.algo.steps_per_iteration(), "episodes": 200}
    saved = config.algo.updates_per_step() * _SAVED_BY_UPDATE + _SAVED_BY_ACTION / config.num_envs
    return amount * steps_per_unit[unit] * saved >= 1


def set_up_torch(device: str, threads: int, local_rank: int) -> torch.device:
    torch.set_num_threads(threads)
    threadpool_limits(1, user_api="blas")  # NumPy's products here are small, and its threads spin.
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is a fresh mapping, whose pages all fault in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**29)
    if device == "cpu":
        return torch.device("cpu")
    torch.backends.cudnn.deterministic = True
    torch.cuda.set_device(local_rank % torch.cuda.device_count())
    return torch.device("cuda", torch.cuda.current_device())
