"""Starts MPI ranks on a run folder, and waits for them. This process never initialises MPI."""

import functools
import io
import os
import re
import signal
import subprocess
from collections.abc import Iterable

from ...common.processes import child_environment, describe_exit, die_with_parent, python_command
from ...common.tasks import number_in
from ...contracts import ConfigError, RunError
from ..config.launcher_schema import LauncherConfig
from ..config.mpiexec import find_mpiexec
from ..messages import in_notebook, say
from ..storage.run_folder import RunFolder
from ..training.loggers.terminal import COLUMNS_VARIABLE, terminal_columns
from .world import HOST_LOST

_MPICH_CHATTER = (
    "=" * 83,
    "=   ",
    "YOUR APPLICATION TERM",
    "This typically ref",
    "Please see the FAQ",
)
_MPICH_CULPRIT = re.compile(r"PID (\d+) RUNNING AT.*?EXIT CODE: (\d+)", re.DOTALL)
# Open MPI gives ranks on other hosts only the variables that it is told to.
_OF_THIS_HOST = re.compile(r"HOSTNAME$|DISPLAY$|TMPDIR$|SSH_|SLURM|OMPI_|PMIX?_|.*\W")
# Our death sends a signal for each of our threads, and after a second Open MPI does not clean up.
_TERMINATING_ONCE = (
    *("/bin/sh", "-c"),
    """"$@" & trap 'trap "" TERM; kill $!; wait $!; exit' TERM; wait $!""",
    "sh",
)
_MPICH_PLACEMENT = re.compile(r"--?(launcher|bootstrap|rmk|f|hostfile|machinefile|hosts?)(=|$)")


@functools.cache
def _is_open_mpi(mpiexec: str) -> bool:
    version = subprocess.run([mpiexec, "--version"], capture_output=True, text=True, check=False)
    return bool(re.search(r"Open ?(MPI|RTE)", version.stdout + version.stderr))


def _stays_on_this_node(config: LauncherConfig) -> bool:
    """In a Slurm job, `mpiexec` would start ranks with `srun`, which within a step gets no CPUs."""
    if config.hostfile or "SLURMD_NODENAME" not in os.environ:
        return False
    return "SLURM_STEP_ID" in os.environ or number_in("SLURM_JOB_NUM_NODES") == 1


def mpiexec_command(config: LauncherConfig, variables: Iterable[str] = ()) -> list[str]:
    """`variables` are the names of those that every rank is to have."""
    if _is_open_mpi(mpiexec := find_mpiexec(config)):
        binding = (
            config.bind_to if config.bind_to == "none" else f"{config.bind_to}:overload-allowed"
        )
        options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", binding]
        options += ["--hostfile", config.hostfile] if config.hostfile else []
        options += ["--mca", "ras", "^slurm", "--mca", "plm", "^slurm"] * _stays_on_this_node(
            config
        )
        passed_on = (name for name in variables if not _OF_THIS_HOST.match(name))
        options += [word for name in passed_on for word in ("-x", name)]
    else:
        options = [] if config.bind_to == "none" else ["-bind-to", config.bind_to]
        options += ["-f", config.hostfile] if config.hostfile else []
        if _stays_on_this_node(config) and not any(
            map(_MPICH_PLACEMENT.match, config.mpiexec_args)
        ):
            options += ["-launcher", "fork", "-rmk", "user"]
    return [mpiexec, *options, *config.mpiexec_args, "-n", str(config.ranks)]


class Mpiexec:
    def __init__(self, folder: RunFolder, config: LauncherConfig) -> None:
        self._folder, self._config = folder, config
        self._process: subprocess.Popen[str] | None = None
        # On SIGTERM Open MPI kills its ranks and removes their shared memory. MPICH passes it on.
        self._fatal = signal.SIGTERM if _is_open_mpi(find_mpiexec(config)) else signal.SIGKILL

    def run(self) -> None:
        program = [*python_command(f"{__package__}.rank_main"), str(self._folder.path)]
        environment = child_environment(self._config.threads or 1)
        environment |= {COLUMNS_VARIABLE: str(terminal_columns()), "PYTHONUNBUFFERED": "1"}
        command = [*mpiexec_command(self._config, environment), *program, str(self._config.ranks)]
        self._process = subprocess.Popen(
            [*_TERMINATING_ONCE, *command] if self._fatal == signal.SIGTERM else command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if in_notebook() else None,
            errors="replace",
            # On Ctrl-C Open MPI would kill the ranks before they have saved.
            start_new_session=True,
            preexec_fn=lambda: die_with_parent(self._fatal),
        )
        with self._process as process:
            try:
                chatter = self._relay_output(process)
            except BaseException:
                self.kill()
                raise
        if process.returncode:
            raise self._failure(process.returncode, chatter)
        if self._folder.read_info()["status"] == "running" or self._folder.pending_file.exists():
            raise RunError("a rank exited with status 0 before the run was over.")

    def kill(self) -> None:
        if self._process:
            self._process.send_signal(self._fatal)

    def _relay_output(self, process: "subprocess.Popen[str]") -> str:
        """Print the ranks' output, and return what MPICH added about a rank's death."""
        assert isinstance(process.stdout, io.TextIOWrapper)
        process.stdout.reconfigure(newline="")  # A progress bar's carriage returns stay.
        chatter = ""
        for line in process.stdout:
            if line.startswith(_MPICH_CHATTER):
                chatter += line
            elif line.startswith(HOST_LOST):
                raise RunError(line.removeprefix(HOST_LOST).strip())
            elif line.strip():
                say(line, end="")
        return chatter

    def _failure(self, status: int, chatter: str) -> Exception:
        pids = [rank["pid"] for rank in self._folder.read_info().get("ranks", [])]
        if status == 2 and not pids:
            return ConfigError("the ranks could not form one MPI world.", "launcher.mpiexec")
        if (culprit := _MPICH_CULPRIT.search(chatter)) and int(culprit[1]) in pids and status > 1:
            # MPICH gives a signal as its bare number, to which a core dump adds 128.
            number = int(culprit[2]) % 128
            how = describe_exit(-number if 2 < number < 32 else number)
            return RunError(f"rank {pids.index(int(culprit[1]))} {how}.")
        return RunError(f"the job failed: mpiexec {describe_exit(status)}.")
