"""One job of a stored sweep, and the program that runs it: `job SWEEP NUMBER`."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from ...common.processes import (
    STOP_SIGNALS,
    child_environment,
    collect_garbage_rarely,
    die_with_parent,
    let_threads_spin,
    python_command,
)
from ...common.tasks import FIRST_GPU_VARIABLE
from ...contracts import ConfigError, RunError
from ..config.resumption import resumed_config
from ..config.schema import RunConfig
from ..launch.resume import resume_run
from ..launch.start import start_run
from ..launch.world import World
from ..messages import describe_failure, exits_as_failures, show_log
from ..redaction import KNOWN_SECRETS, Secrets, variables_in
from ..storage.sweep_folder import Record, StoredJob, SweepFolder
from ..training.preflight import Preflight

_SECONDS_FOR_LAST_WORDS = 2.0


@dataclass(frozen=True)
class Task:
    """A job that has work left, with the config that it will run on."""

    number: int
    job: StoredJob
    config: RunConfig
    # Its ranks take the GPUs in turn, from this one on.
    first_gpu: int = 0

    @property
    def name(self) -> str:
        return f"Job {self.number} ({self.job.label})" if self.job.label else f"Job {self.number}"


def run_job(sweep: SweepFolder, record: Record, number: int, world: World) -> int:
    """Start the job, or continue it if it has started before. Returns its exit status."""
    job = record.jobs[number]
    run = sweep.run_of(job)
    KNOWN_SECRETS.names |= variables_in(job.config, record.overrides)
    if run.holds_run():
        return resume_run(run, record.overrides, None, world, in_sweep=True).exit_status
    size = world.size if world else None
    config, document, notes = resumed_config(job.config, record.overrides, size)
    if record.submitit and record.submitit["cluster"] == "slurm":
        let_threads_spin(config.launcher.spin)  # The checks may import torch.
        Preflight(joined=False).check(config)  # Only now are its memory and GPUs known.
    all_notes = list(dict.fromkeys([*job.notes, *notes]))
    return start_run(run, config, document, all_notes, record.arguments, world).exit_status


@dataclass(frozen=True)
class Order:
    """All that starts a job. Unlike a task it has no resolved value, so it may be put in a file."""

    number: int
    log_file: Path
    threads: int
    first_gpu: int
    # The environment variables whose values must stay out of the log.
    variables: frozenset[str]

    @classmethod
    def of(cls, sweep: SweepFolder, task: Task) -> "Order":
        threads = task.config.launcher.threads or 1
        secrets = frozenset(KNOWN_SECRETS.names)
        return cls(task.number, sweep.log_of(task.job), threads, task.first_gpu, secrets)


class JobProcess:
    """A job's process, whose output goes to its log without the secrets."""

    def __init__(self, sweep: SweepFolder, order: Order) -> None:
        order.log_file.parent.mkdir(parents=True, exist_ok=True)
        self.process = subprocess.Popen(
            [*python_command(f"{__package__}.job"), str(sweep.path), str(order.number)],
            env=child_environment(order.threads)
            | {"PYTHONUNBUFFERED": "1", FIRST_GPU_VARIABLE: str(order.first_gpu)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Or a Ctrl-C would reach it twice, from the terminal and from its parent.
            start_new_session=True,
            preexec_fn=_prepare_signals,
        )
        self._logging = threading.Thread(target=self._write_log, args=(order,), daemon=True)
        self._logging.start()
        self._was_asked = False

    def poll(self) -> int | None:
        if (status := self.process.poll()) is not None:
            self._logging.join(_SECONDS_FOR_LAST_WORDS)  # A simulator may keep the pipe open.
        return status

    def ask_to_stop(self, number: int) -> None:
        if not self._was_asked:
            self._was_asked = True
            self.process.send_signal(number)

    def end_at_once(self) -> None:
        self.process.send_signal(signal.SIGINT)  # As a second Ctrl-C, which it records.
        try:
            self.process.wait(0.5)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def _write_log(self, order: Order) -> None:
        assert self.process.stdout
        secrets = Secrets(order.variables)
        with self.process.stdout as output:
            for line in output:
                with contextlib.suppress(OSError), order.log_file.open("ab") as log:
                    log.write(os.fsencode(secrets.redacted(os.fsdecode(line))))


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
        with exits_as_failures():
            return run_job(sweep, sweep.read(), int(sys.argv[2]), None)
    except (ConfigError, RunError) as error:
        print(f"Error: {describe_failure(error)}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
