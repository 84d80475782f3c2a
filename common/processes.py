"""How child processes are started, so that none outlives its parent."""

import atexit
import contextlib
import ctypes
import errno
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)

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
        "PYTHONFAULTHANDLER": "1",  # A segfault then says where it was.
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),  # noqa: PTH100
    }


def _marks_a_rank(key: str) -> bool:
    # Outside a rank, variables like these are the user's own settings for `mpiexec`.
    inside_rank = any(name in os.environ for name in ("PMI_RANK", "PMIX_RANK"))
    return inside_rank and key.startswith(_MPI_PREFIXES)


def describe_exit(status: int) -> str:
    if status < 0:
        names = {each.value: each.name for each in signal.Signals}
        return f"was killed by {names.get(-status, 'a signal')} (signal {-status})"
    return f"exited with status {status}"


@contextlib.contextmanager
def forgiving_output() -> Iterator[None]:
    """Within this, no `print` fails, not even an env's, when its terminal or pipe has closed."""
    out: Any = _Forgiving(sys.stdout)
    err: Any = _Forgiving(sys.stderr)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            yield
        finally:
            out.flush()
            err.flush()


class _Forgiving:
    def __init__(self, stream: TextIO | None) -> None:
        """Python has no stream where the descriptor was closed from the start."""
        self._stream = stream or open(os.devnull, "w")  # noqa: PTH123, SIM115

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, method: Callable[..., object], *args: str) -> None:
        try:
            method(*args)
        except OSError as error:
            if error.errno in (errno.EIO, errno.EPIPE):  # For good. Python flushes again at exit.
                with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), self._stream.fileno())


def let_threads_spin(spin: bool) -> None:
    """Torch reads this when it is imported, and no later."""
    if not spin:
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    elif os.environ.get("OMP_WAIT_POLICY") == "PASSIVE":
        del os.environ["OMP_WAIT_POLICY"]
