"""Runs the job in a folder that this process holds: here, on new ranks or in a joined world."""

import contextlib
import faulthandler
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from ...common.processes import forgiving_output, let_threads_spin
from ...contracts import Alone
from ..config.launcher_schema import LauncherConfig
from ..messages import describe_failure, say
from ..storage.run_folder import RunFolder
from .closing import describe_end, resume_command
from .mpiexec import Mpiexec
from .signals import StopRequest
from .supervisor import STDERR, watch_folder
from .world import World, train_together


@dataclass(frozen=True)
class Result:
    run_dir: Path
    # 0 when finished, 1 if a job of a sweep failed, and 128 + the signal when stopped.
    exit_status: int = 0


def launch(folder: RunFolder, config: LauncherConfig, world: World) -> Result:
    """Raises if the job fails."""
    mpiexec = Mpiexec(folder, config) if config.ranks > 1 and world is None else None
    stop = StopRequest()
    let_threads_spin(config.spin)

    def ask_to_stop(number: int) -> None:
        with contextlib.suppress(OSError):
            if mpiexec:
                folder.stop_file.write_text(str(number))
            os.write(2, b"\nSaving after this iteration. A second Ctrl-C ends the job at once.\n")

    def end_at_once() -> None:
        if mpiexec:
            mpiexec.kill()
        folder.record_stop(signal.SIGINT)
        command = resume_command(folder.path)
        os.write(2, os.fsencode(f"Ended without saving. Continue with: {command}\n"))

    watch_folder(folder.path)
    if not faulthandler.is_enabled():
        faulthandler.enable(STDERR)
    try:
        with forgiving_output(), stop.listening(ask_to_stop, None if world else end_at_once):
            if mpiexec:
                mpiexec.run()
            elif world:
                world.broadcast((folder, config.spin, [os.path.realpath(p) for p in sys.path]))
                train_together(folder, world, lambda: stop.signal)
            else:
                from ..training.session import train_rank

                train_rank(folder, Alone(), lambda: stop.signal)
            say(describe_end(folder))
    except BaseException as error:
        folder.record_failure(describe_failure(error))
        if folder.pending_file.exists():
            watch_folder(None)
        raise
    finally:
        folder.stop_file.unlink(missing_ok=True)
    # Even a signal that came too late to stop the run is to stop whoever started it.
    stopped_by = folder.read_info().get("signal") or stop.signal
    return Result(folder.path, 128 + stopped_by if stopped_by else 0)
