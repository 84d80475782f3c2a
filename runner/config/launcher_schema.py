"""Where a run is placed."""

from dataclasses import dataclass, field
from typing import Literal

from ...contracts import (
    ConfigError,
    Count,
    CountOrZero,
    Positive,
    Section,
)


@dataclass(frozen=True, kw_only=True)
class LauncherConfig(Section):
    name: Literal["mpi", "subproc", "local"] = "mpi"
    """`mpi` starts ranks, `subproc` env workers, and `local` nothing."""
    num_cpu: Count | None = None
    """MPI ranks, or env workers under `subproc`. By default 1, or the size of a joined world."""
    env_workers: CountOrZero = 0
    """Env worker processes of each MPI rank."""
    threads: Count | None = None
    """Torch threads of each rank. By default the cores divided by the ranks."""
    spin: bool = False
    """Idle threads keep their cores: up to twice as quick, and far slower on a busy machine."""
    bind_to: Literal["none", "core", "hwthread", "socket", "numa"] = "none"
    """What `mpiexec` binds each rank to."""
    hostfile: str | None = None
    """A host file for `mpiexec`. Its first host must see the run folder."""
    host_timeout: Positive | None = 120.0
    """Seconds of silence after which one of several hosts counts as lost, and the job ends."""
    mpiexec: str | None = None
    """The `mpiexec` to use. By default the one beside this Python, or else the one on PATH."""
    mpiexec_args: list[str] = field(default_factory=list)
    """Further arguments for `mpiexec`."""

    def __post_init__(self) -> None:
        if self.name == "local" and (self.num_cpu or 1) > 1:
            raise ConfigError(
                "launcher=local is one process. Use launcher=mpi or launcher=subproc.",
                "launcher.num_cpu",
            )
        if self.name != "mpi" and self.env_workers:
            raise ConfigError(
                "it is for MPI ranks. Use launcher=mpi, or launcher=subproc with launcher.num_cpu.",
                "launcher.env_workers",
            )

    @property
    def ranks(self) -> int:
        return (self.num_cpu or 1) if self.name == "mpi" else 1

    @property
    def workers(self) -> int:
        return (self.num_cpu or 1) if self.name == "subproc" else self.env_workers
