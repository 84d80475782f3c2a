"""Weights & Biases, by way of a process that follows metrics.jsonl. Training never waits for it,
and nothing that goes wrong in it ends the run."""

import contextlib
import dataclasses
import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from ....common.processes import child_environment, python_command
from ....contracts import Metrics
from ...config.wandb_schema import WandbConfig
from ...config.yaml_files import Tree
from ...redaction import KNOWN_SECRETS
from ...storage.sweep_folder import SweepFolder
from .wandb_order import Order

log = logging.getLogger(__name__)

# The relay has deadlines of its own for the server. This one is for a disk that hangs.
_CLOSING_SECONDS = 120.0


def is_disabled(config: WandbConfig) -> bool:
    """As far as that shows without wandb, which also has files of settings."""
    return (os.environ.get("WANDB_MODE") if config.mode == "auto" else config.mode) == "disabled"


class Wandb:
    def __init__(
        self,
        config: WandbConfig,
        document: Tree,
        folder: Path,
        run_id: str,
        logged_steps: int,
        has_finished: Callable[[], bool],
    ) -> None:
        sweep = next((each for each in folder.parents if SweepFolder(each).holds_sweep()), None)
        order = Order(
            folder=str(folder),
            run_id=run_id,
            job="-".join(folder.relative_to(sweep).parts) if sweep else None,
            name=str(folder.relative_to(sweep.parent)) if sweep else folder.name,
            mode=config.mode,
            project=config.project,
            entity=config.entity,
            group=config.group,
            tags=config.tags,
            document=document,
            logged_steps=logged_steps,
            command=sys.argv,
            pid=os.getpid(),
        )
        self._has_finished = has_finished
        self._lock = threading.Lock()
        self._relay: subprocess.Popen[str] | None = None
        self._status: str | None = None
        self._supervisor = threading.Thread(target=self._supervise, args=(order,), daemon=True)
        self._supervisor.start()

    def write(self, row: Metrics, share_of_budget: float) -> None:
        """The relay reads it from the file."""

    def close(self, failed: bool) -> None:
        with self._lock:
            self._status = "failed" if failed else "finished" if self._has_finished() else "stopped"
            self._tell(self._status)
        self._supervisor.join(_CLOSING_SECONDS)
        if self._supervisor.is_alive():
            log.warning("wandb has not finished yet, and goes on by itself.")

    def _supervise(self, order: Order) -> None:
        """If a relay fails, an offline one logs every row that may not have arrived."""
        offline = dataclasses.replace(order, mode="offline")
        if not (self._run_relay(order) or self._run_relay(offline)):
            log.warning("The run goes on without wandb. Its rows are in metrics.jsonl.")

    def _run_relay(self, order: Order) -> bool:
        # Offline must mean that nothing leaves the machine, crash reports included.
        environment = {"WANDB_ERROR_REPORTING": "false"} | child_environment(threads=1)
        # A script that has used wandb names its own service here, which outlives a failed run.
        environment.pop("WANDB_SERVICE", None)
        with self._lock:
            self._relay = relay = subprocess.Popen(
                python_command(f"{__package__}.wandb_relay"),
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                start_new_session=True,  # A Ctrl-C is for training.
            )
            self._tell(json.dumps(dataclasses.asdict(order), default=str))
            if self._status:
                self._tell(self._status)
        assert relay.stdin and relay.stdout
        for line in relay.stdout:
            level, message = json.loads(line)
            log.log(level, "%s", KNOWN_SECRETS.redacted(message))
        with self._lock, contextlib.suppress(BrokenPipeError), relay:
            self._relay = None
        return relay.wait() == 0

    def _tell(self, line: str) -> None:
        if self._relay and self._relay.stdin:
            with contextlib.suppress(BrokenPipeError):
                print(line, file=self._relay.stdin, flush=True)
