"""How child processes are started, so that none outlives its parent."""

import atexit
import ctypes
import gc
import os
import signal
import sys

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)

_MPI_PREFIXES = ("PMI_", "PMIX_", "OMPI_", "MPI_LOCAL", "HYDI_", "PRTE_", "OPAL_", "SLURM_STEP_")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


def die_with_parent(signal_number: int = signal.SIGKILL) -> None:
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_PDEATHSIG, signal_number)


def collect_garbage_rarely() -> None:
    """Torch brings a million objects, and searching them would add a second to start and exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def python_command(module: str) -> list[str]:
    """Runs a module with this interpreter, whether or not its environment is activated."""
    return [sys.executable, "-P", "-m", module]


def child_environment(threads: int) -> dict[str, str]:
    """Ours, with our import path, and without what would make the child an MPI rank."""
    return {
        **{key: value for key, value in os.environ.items() if not _marks_a_rank(key)},
        **dict.fromkeys(_THREAD_VARIABLES, str(threads)),
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),  # noqa: PTH100
    }


def _marks_a_rank(key: str) -> bool:
    # Outside a rank, variables like these are the user's own settings for `mpiexec`.
    inside_rank = any(name in os.environ for name in ("PMI_RANK", "PMIX_RANK"))
    return inside_rank and key.startswith(_MPI_PREFIXES)


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by {signal.Signals(-status).name} (signal {-status})"
    return f"exited with status {status}"


def let_threads_spin(spin: bool) -> None:
    """Torch reads this when it is imported, and no later."""
    if not spin:
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    elif os.environ.get("OMP_WAIT_POLICY") == "PASSIVE":
        del os.environ["OMP_WAIT_POLICY"]
