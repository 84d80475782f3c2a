"""The program that passes a run's rows on to wandb.

Its input is a line with its order, and later one with how the run has ended. Its output is its log.
"""

import contextlib
import fcntl
import json
import logging
import os
import shlex
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Literal

import wandb

from ....common.processes import STOP_SIGNALS
from ...storage.following import GrowingRows
from .outbox import VideoOutbox
from .wandb_ledger import Ledger
from .wandb_order import Order
from .wandb_settings import choose_mode, drop_bad_variables, run_path

log = logging.getLogger("drillbook.wandb")

_SECONDS_BETWEEN_POLLS = 0.2
_SECONDS_TO_START = 15.0
_SECONDS_TO_FINISH = 30.0
# wandb takes 255 for a run that was interrupted, and shows it as killed.
_EXIT_CODES = {"finished": 0, "failed": 1, "stopped": 255}


class Relay:
    def __init__(self, order: Order, own: wandb.Settings, mode: Literal["online", "offline"]):
        self._order, self._is_online, folder = order, mode == "online", Path(order.folder)
        self._rows, self._outbox = GrowingRows(folder / "metrics.jsonl"), VideoOutbox(folder)
        self._ledger = ledger = Ledger(folder / "wandb")
        path = ledger.path or run_path(order, own)
        root = Path(os.environ.get("WANDB_DIR") or folder)
        earlier = sorted(root.glob(f"*wandb/*run-*/run-{path['id']}.wandb"))
        with self._deadline(_SECONDS_TO_START):
            self._run = wandb.init(
                **path,
                dir=root,
                config=order.document,
                mode=mode,
                group=order.group,
                tags=order.tags or None,
                resume="allow",  # Also offline, for `wandb sync` to join the parts.
                allow_val_change=True,
                settings=wandb.Settings(
                    silent=True, console="off", program=order.command[0], x_stats_pid=order.pid
                ),
            )
        self._run.define_metric("*", step_metric="steps")
        self._backlog = self._rows.read()
        self._join(earlier)
        part = Path(self._run.dir).parent
        ledger.note(path, unfinished=part.name)
        upload = f"offline. To upload it: wandb sync {shlex.quote(str(part.parent))}"
        log.info("wandb: %s", self._run.url if self._is_online else upload)

    def pass_on(self) -> None:
        rows, self._backlog = self._backlog + self._rows.read(), []
        for row in rows:
            self._send(row, {key: value for key, value in row.items() if value is not None})
        for steps, name, file in self._outbox.waiting():
            key, video = f"video/{name}", wandb.Video(str(file), format="mp4")
            self._send({"steps": steps, key: None}, {"steps": steps, key: video})
            file.unlink()  # wandb has made its own copy.

    def finish(self, status: str) -> None:
        self._run.summary["status"] = status
        with self._deadline(_SECONDS_TO_FINISH):
            self._run.finish(exit_code=_EXIT_CODES[status])
        self._ledger.note(self._ledger.path, unfinished=None)
        wandb.teardown()

    def _send(self, identity: dict[str, Any], row: dict[str, Any]) -> None:
        if identity not in self._ledger:
            self._run.log(row, step=self._ledger.add(identity), commit=True)

    def _join(self, earlier: list[Path]) -> None:
        """Leaves those rows in the ledger that the server has, or will get from earlier parts.

        wandb appends whatever a part holds, so a row must not be in two that it uploads.
        """
        ledger = self._ledger
        if earlier and not ledger.path:  # Parts that no ledger tells of.
            ledger.go_on_from(0)
            for row in self._backlog:
                if row["steps"] <= self._order.logged_steps:
                    ledger.add(row)
        if self._is_online:
            self._run.log({}, commit=False)  # Until then, `step` does not count the server's rows.
            ledger.go_on_from(self._run.step)
            replaced = earlier
        else:
            replaced = [each for each in earlier if each.parent.name == ledger.unfinished]
            for part in replaced:
                ledger.go_on_from(max(ledger.rows_before, _rows_accepted(part.parent)))
        for part in replaced:  # So that `wandb sync` skips it.
            part.with_suffix(".wandb.synced").touch()

    @contextlib.contextmanager
    def _deadline(self, seconds: float) -> Iterator[None]:
        """wandb retries a request for hours, and has no way to be interrupted."""

        def give_up() -> None:
            log.warning("wandb's server has not answered in %g s.", seconds)
            os._exit(1)

        timer = threading.Timer(seconds, give_up)
        if self._is_online:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _rows_accepted(part: Path) -> int:
    """How many the server had when a part was cut off. Offline, only wandb's own log tells."""
    offered = accepted = 0
    with contextlib.suppress(OSError, ValueError):  # Its last line may be cut off too.
        for line in (part / "logs" / "debug-internal.log").read_bytes().splitlines():
            entry = json.loads(line)
            if "history_lines" in entry:
                offered = entry["history_offset"] + entry["history_lines"]
            elif entry.get("msg") == "filestream: request sent":
                accepted = offered
    return accepted


def relay(order: Order) -> None:
    wanted = "offline" if drop_bad_variables() and order.mode != "disabled" else order.mode
    sys.argv = order.command
    own = wandb.setup().settings
    if (mode := choose_mode(wanted, own)) == "disabled":
        return
    folder = Path(order.folder, "wandb")
    folder.mkdir(exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        with contextlib.suppress(OSError):  # The relay of a killed run may still be finishing.
            fcntl.flock(lock, fcntl.LOCK_EX)
        passing = Relay(order, own, mode)
        ending = ThreadPoolExecutor(1).submit(sys.stdin.readline)
        while not wait([ending], _SECONDS_BETWEEN_POLLS).done:
            passing.pass_on()
        passing.pass_on()
        passing.finish(ending.result().strip() or "failed")  # No word comes from a killed run.


class _ToTraining(logging.Handler):
    def __init__(self) -> None:
        """It takes the output for itself, so that wandb's own processes do not hold it open."""
        super().__init__()
        self._pipe = os.dup(1)
        os.dup2(2, 1)

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._pipe, json.dumps([record.levelno, record.getMessage()]).encode() + b"\n")


def main() -> int:
    for number in (*STOP_SIGNALS, signal.SIGUSR2):  # Slurm sends them to all of a job's processes.
        signal.signal(number, signal.SIG_IGN)
    logging.getLogger("drillbook").addHandler(_ToTraining())
    logging.getLogger("drillbook").setLevel(logging.INFO)
    try:
        relay(Order(**json.loads(sys.stdin.readline())))
    except Exception as error:
        log.warning("wandb failed: %s", str(error) or type(error).__name__)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main())  # Training waits for this, and a thread may still wait for input.
