"""Where a run comes from: its command, commit and package versions."""

import contextlib
import platform
import secrets
import shlex
import subprocess
import time
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

_PACKAGES = (
    *("drillbook", "torch", "numpy", "gymnasium", "hydra-core", "omegaconf", "mpi4py", "mpich"),
    *("wandb", "ale-py", "mujoco", "box2d", "envpool"),
)
_STORED = ("run.json", "sweep.json")


def describe_start(arguments: Sequence[str]) -> dict[str, Any]:
    return {
        "id": secrets.token_hex(6),
        "started": time.time(),
        "command": shlex.join(["drillbook", *arguments]),
        "directory": str(Path.cwd()),
        "git": _git_state(),
        "packages": package_versions(),
    }


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _git_state() -> dict[str, Any] | None:
    """Of the working directory, or None if that is no checkout."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.check_output(command, errors="replace", stderr=subprocess.DEVNULL).strip()

    try:
        top = Path(git("rev-parse", "--show-toplevel"))
        # A stored folder may be a stranger's, and `status` runs what a checkout's config names.
        if any((each / name).exists() for each in (top, *top.parents) for name in _STORED):
            return None
        return {"commit": git("rev-parse", "HEAD"), "clean": not git("status", "--porcelain")}
    except (OSError, subprocess.CalledProcessError):
        return None
