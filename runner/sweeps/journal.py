"""Mends a search's study.jsonl."""

import json
import logging
from pathlib import Path

from ..storage.atomic import write_atomically

log = logging.getLogger(__name__)

# Optuna's codes for a new trial and for a change of state, and the states that end a trial.
_CREATE_TRIAL, _SET_STATE = 4, 6
_ENDED = (1, 2, 3)


def mend_journal(path: Path) -> None:
    """Cut it back to the last batch of trials before a damaged line.

    A line is understood by its place, so those after a lost one would go to the wrong trials.
    The search then proposes the same again, and finds the returns in its jobs' folders.
    """
    if not path.is_file():
        path.unlink(missing_ok=True)  # A link that leads nowhere.
        return
    stored = path.read_bytes()
    lines = [line for line in stored.splitlines() if line.strip()]
    open_trials = settled = 0
    for number, line in enumerate(lines, 1):
        try:
            entry = json.loads(line)
            open_trials += entry["op_code"] == _CREATE_TRIAL
            open_trials -= entry["op_code"] == _SET_STATE and entry["state"] in _ENDED
        except (ValueError, TypeError, KeyError):
            log.warning("%s has a damaged line. Its trials are read from their folders.", path)
            lines = lines[:settled]
            break
        settled = settled if open_trials else number
    if (mended := b"".join(line + b"\n" for line in lines)) != stored:
        write_atomically(path, mended)
