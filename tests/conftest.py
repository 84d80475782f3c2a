import os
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


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(autouse=True)
def notes_in_caplog(caplog):
    caplog.set_level("INFO", logger="drillbook")
