import os
import signal
import sys
from pathlib import Path

import pytest

from drillbook.common.processes import collect_garbage_rarely

collect_garbage_rarely()
SUPPORT = Path(__file__).parent / "support"

# No test may reach wandb's service, whatever login the developer has.
os.environ.update(WANDB_BASE_URL="http://127.0.0.1:9", WANDB_ERROR_REPORTING="false")
os.environ.update(DRILLBOOK_KEY="tests")  # Or a key would be written into the home folder.
os.environ.update(WANDB_MODE="offline", OMP_NUM_THREADS="1", PYTHONPATH=str(SUPPORT))

# Under nohup or in a script's background job, the runs that tests stop would ignore these too.
for number, handler in {
    signal.SIGHUP: signal.SIG_DFL,
    signal.SIGINT: signal.default_int_handler,
}.items():
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, handler)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(autouse=True)
def notes_in_caplog(caplog):
    caplog.set_level("INFO", logger="drillbook")
