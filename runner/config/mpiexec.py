"""Finds the `mpiexec` that a launcher's config stands for."""

import os
import shutil
import sysconfig
from pathlib import Path

from ...contracts import ConfigError
from .launcher_schema import LauncherConfig


def find_mpiexec(config: LauncherConfig) -> str:
    if config.hostfile and not Path(config.hostfile).is_file():
        raise ConfigError(f"there is no file {config.hostfile}.", "launcher.hostfile")
    if config.mpiexec:
        found = shutil.which(config.mpiexec)
    else:
        # The wheel's is beside this interpreter, which PATH knows only in an activated environment.
        wants_open_mpi = os.environ.get("MPI4PY_MPIABI", "").lower() == "openmpi"
        found = shutil.which("mpiexec.openmpi") if wants_open_mpi else None
        found = found or shutil.which("mpiexec", path=sysconfig.get_path("scripts"))
        found = found or shutil.which("mpiexec")
    if found is None:
        raise ConfigError(
            f"{config.mpiexec or 'mpiexec'} was not found. Run `pip install mpich`, give the path "
            "of yours, or use launcher=subproc.",
            "launcher.mpiexec",
        )
    return found
