"""Tells which key would help a run whose time goes to its envs while cores stand idle."""

from ...common.allocation import available_cores
from ...contracts import Metrics
from ..config.schema import RunConfig

_LEAST_SECONDS = 5.0  # A shorter run has nothing to gain.
_LEAST_SHARE = 0.6
_LEAST_STEP_SECONDS = 2e-4  # Quicker envs take no longer than a message to another process.


def advice_for_slow_envs(config: RunConfig, row: Metrics) -> str | None:
    """For a rank to call. `row` is the latest row of metrics."""
    launcher, share = config.launcher, row["time/envs"]
    cores = available_cores() * launcher.ranks  # A rank is told of its own share.
    processes = launcher.ranks * max(config.workers_per_rank, 1)
    if row["time"] < _LEAST_SECONDS or share < _LEAST_SHARE or not row["steps"]:
        return None
    step_seconds = row["time"] * share * processes / row["steps"]
    if step_seconds < _LEAST_STEP_SECONDS or 2 * processes > cores or config.env.batched:
        return None
    if launcher.name == "mpi" and (launcher.ranks > 1 or config.num_envs < cores):
        keys = f"launcher.num_cpu={cores // max(config.workers_per_rank, 1)}"
    elif launcher.name == "mpi":
        keys = f"launcher.env_workers={cores}"
    else:
        keys = f"launcher=subproc launcher.num_cpu={cores}"
        keys += f" num_envs={cores}" if config.num_envs < cores else ""
    return (
        f"The envs take {share:.0%} of the time, at {1000 * step_seconds:.2g} ms a step, on "
        f"{processes} of {cores} cores. With {keys} they step side by side. "
        "An env that waits rather than computes gains from more still."
    )
