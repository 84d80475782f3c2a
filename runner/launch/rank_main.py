"""The program that our `mpiexec` starts: `rank_main FOLDER SIZE`."""

import contextlib
import importlib
import os
import sys

from ...common.processes import collect_garbage_rarely, die_with_parent
from ...contracts import ConfigError
from .forked_ranks import continue_in_fork
from .signals import StopRequest
from .world import join, train_together


def _import_what_every_rank_needs() -> None:
    for module in ("runner.training.session", "algos.backend.compiler.program"):
        importlib.import_module(f"drillbook.{module}")


def main() -> int:
    die_with_parent()
    collect_garbage_rarely()
    stop = StopRequest()

    def stop_signal() -> int:
        if ranks.rank == 0:
            with contextlib.suppress(FileNotFoundError, ValueError):
                return int(folder.stop_file.read_bytes())
        return stop.signal

    with stop.listening():
        continue_in_fork(_import_what_every_rank_needs)
        from ..storage.run_folder import RunFolder  # A process that only stands in needs no NumPy.

        folder = RunFolder(sys.argv[1])
        try:
            ranks = join(int(sys.argv[2]))
        except ConfigError as error:
            if os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK", "0")) == "0":
                print(f"Error: {error}", file=sys.stderr)
            return 2
        train_together(folder, ranks, stop_signal)
    return 0


if __name__ == "__main__":
    sys.exit(main())
