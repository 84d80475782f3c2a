"""The cores and the memory that are ours to use: the machine's, within cgroups and a Slurm job."""

import contextlib
import functools
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .tasks import number_in, srun_tasks, tasks_on_this_host

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_cores() -> int:
    """This process's, with those that it starts. Tasks of `mpiexec` or `srun` share a host's."""
    own, tasks = _affinity(0), tasks_on_this_host()
    of_host = [*cpu_quotas(), number_in("SLURM_CPUS_ON_NODE")]
    if tasks is None:
        return min(filter(None, [own, *of_host]))
    per_task = number_in("SLURM_CPUS_PER_TASK") if srun_tasks() > 1 else None
    if not per_task:
        of_host.append(max(own, _affinity(os.getppid())))  # A launcher binds tasks, not itself.
    shares = [max(each // tasks, 1) for each in of_host if each]
    return min(filter(None, [own, per_task, *shares]))


def available_memory() -> tuple[int, str]:
    """The bytes for all of a job's processes on this host, and whose limit that is."""
    limits = [(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), "this machine")]
    if megabytes := _slurm_megabytes():
        limits.append((int(megabytes * 2**20), "this Slurm job"))
    for folder in _cgroups("memory"):
        for word in _words(folder / "memory.max", folder / "memory.limit_in_bytes"):
            if word.isdigit():
                limits.append((int(word), "this container or cgroup"))
    return min(limits, key=lambda limit: limit[0])


def _slurm_megabytes() -> float:
    """Or 0 for no limit."""
    cpus = number_in("SLURM_CPUS_ON_NODE") or 0
    if (per_node := number_in("SLURM_MEM_PER_NODE")) is not None:
        return per_node
    if per_cpu := number_in("SLURM_MEM_PER_CPU"):
        return per_cpu * cpus
    # A job that `srun` itself has allocated gets neither variable.
    job = _slurm_job(os.environ["SLURM_JOB_ID"]) if cpus and "SLURM_JOB_ID" in os.environ else ""
    if not (found := re.search(r"MinMemory(Node|CPU)=([\d.]+)([MGT])", job)):
        return 0
    return float(found[2]) * 1024.0 ** "MGT".index(found[3]) * (cpus if found[1] == "CPU" else 1)


@functools.cache
def _slurm_job(job_id: str) -> str:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):  # A container has no Slurm.
        asking = ["scontrol", "show", "job", job_id]
        return subprocess.run(asking, capture_output=True, errors="replace", timeout=10).stdout
    return ""


def _affinity(pid: int) -> int:
    with contextlib.suppress(AttributeError, OSError):  # macOS has none.
        return len(os.sched_getaffinity(pid))
    return os.cpu_count() or 1


@functools.cache  # A sweep asks for each of its jobs.
def cpu_quotas() -> list[int]:
    """Rounded down, as a thread too many has the whole process throttled."""
    quotas = []
    for folder in _cgroups("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match _words(*(folder / name for name in names)):
            case [quota, period] if quota.isdigit():
                quotas.append(max(int(quota) // int(period), 1))
    return quotas


def _cgroups(controller: str) -> Iterator[Path]:
    """Ours and those above it, of version 1 or 2. A container sees its own as the root."""
    for line in _text(_OWN_CGROUPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, own = _CGROUP_ROOT / (controllers and controller), Path(name.lstrip("/"))
            yield from (root / each for each in (own, *own.parents))


def _words(*files: Path) -> list[str]:
    return [word for file in files for word in _text(file).split()]


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""
