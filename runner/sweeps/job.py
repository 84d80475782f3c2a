"""One job of a stored sweep, and the program that runs it: `job SWEEP NUMBER`."""

from __future__ import annotations

import signal
import subprocess
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...contracts import ConfigError, RunError
from ...envs.processes import (
    STOP_SIGNALS,
    child_environment,
    collect_garbage_rarely,
    die_with_parent,
    python_command,
)
from ..config.resumption import resumed_config
from ..config.schema import RunConfig
from ..messages import describe_failure, show_log
from ..resume import resume_run
from ..start import start_run
from .folder import Record, StoredJob, SweepFolder

if TYPE_CHECKING:
    from ..launch.mpi_ranks import MpiRanks


@dataclass(frozen=True)
class Task:
    """A job that has work left, with the config that it will run on."""

    number: int
    job: StoredJob
    config: RunConfig

    @property
    def name(self) -> str:
        return f"Job {self.number} ({self.job.label})" if self.job.label else f"Job {self.number}"


def run_job(sweep: SweepFolder, record: Record, number: int, world: MpiRanks | None) -> int:
    """Start the job, or continue it if it has started before. Returns its exit status."""
    job = record.jobs[number]
    run = sweep.run_of(job)
    if run.holds_run():
        return resume_run(run, record.overrides, None, world).exit_status
    size = world.size if world else None
    config, document, notes = resumed_config(job.config, record.overrides, size)
    all_notes = list(dict.fromkeys([*job.notes, *notes]))
    return start_run(run, config, document, all_notes, record.arguments, world).exit_status


def spawn_job(sweep: SweepFolder, task: Task) -> subprocess.Popen[bytes]:
    log_file = sweep.log_of(task.job)
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with log_file.open("ab") as log:
        return subprocess.Popen(
            [*python_command(f"{__package__}.job"), str(sweep.path), str(task.number)],
            env=child_environment(task.config.launcher.threads or 1) | {"PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Or a Ctrl-C would reach it twice, from the terminal and from its parent.
            start_new_session=True,
            preexec_fn=_prepare_signals,
        )


def _prepare_signals() -> None:
    die_with_parent()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    # Slurm may send submitit's warning to all of a job's processes. Only the first should act.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Until training begins there is nothing to save.
    collect_garbage_rarely()
    show_log()
    try:
        sweep = SweepFolder(sys.argv[1])
        return run_job(sweep, sweep.read(), int(sys.argv[2]), None)
    except (ConfigError, RunError) as error:
        print(f"Error: {describe_failure(error)}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
