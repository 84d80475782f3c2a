"""A folder has one writer, also where `flock` is missing or holds only within a node."""

import contextlib
import errno
import fcntl
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from namespaces import needs_namespaces
from running import info, train

from drillbook.contracts import ConfigError
from drillbook.runner.storage import lock
from drillbook.runner.storage.lock import FolderLock

HOLDER = """
import pathlib, sys
from drillbook.runner.storage import holders, lock
holders.SECONDS_BETWEEN_BEATS = 0.05
with lock.FolderLock(pathlib.Path("run"), "key").hold():
    print("held", flush=True)
    sys.stdin.read()
"""
ANOTHER_HOST = ["unshare", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
ANOTHER_HOST += ["sh", "-c", 'hostname node7; "$@"', "sh"]


@contextlib.contextmanager
def holder(prefix=()):
    """A process that holds `run`, with an flock that others cannot see."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*prefix, sys.executable, "-c", HOLDER], text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "held\n", process.stderr.read()
            Path("run/.lock").unlink()
            yield process
        finally:
            process.kill()


@pytest.fixture
def ours():
    return FolderLock(Path("run"), "key")


@pytest.fixture
def no_flock(monkeypatch):
    def as_on_lustre(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", as_on_lustre)


def test_a_run_trains_without_flock(no_flock):
    assert info(train("run"))["status"] == "finished"
    assert list(Path("run/.holders").iterdir()) == []


def test_without_flock_a_folder_is_held_for_as_long_as_its_holder_lives(ours, no_flock):
    with holder():
        assert ours.is_held()
        with pytest.raises(ConfigError, match="in use"), ours.hold():
            pass
        shutil.copytree("run", "copy")
        assert not FolderLock(Path("copy"), "key").is_held()
    assert not ours.is_held()
    with ours.hold():
        assert len(list(Path("run/.holders").iterdir())) == 1


@needs_namespaces
@pytest.mark.parametrize("skew", [0, -3600, 3600])
def test_a_holder_on_another_host_is_named_whatever_its_clock_says(ours, skew, monkeypatch):
    now = time.time
    with holder(ANOTHER_HOST):
        assert ours.is_held()
        monkeypatch.setattr(time, "time", lambda: now() + skew)
        with pytest.raises(ConfigError, match="still running on node7"), ours.hold():
            pass


@needs_namespaces
def test_a_silent_holder_on_another_host_is_replaced_and_ends_when_it_wakes(ours, monkeypatch):
    monkeypatch.setattr(lock, "SECONDS_OF_SILENCE", 0.3)
    with holder(ANOTHER_HOST) as process:
        python = psutil.Process(process.pid).children(recursive=True)[-1]
        python.suspend()
        while python.status() != psutil.STATUS_STOPPED:
            time.sleep(0.01)
        with ours.hold():
            python.resume()
            assert process.wait(60) == 1
            assert "another process has taken over run" in process.stderr.read()


@pytest.mark.parametrize("content", [b"", b"[]", b'{"pid": "x"}', b"\xff\0"])
def test_a_damaged_claim_is_judged_by_its_age(ours, content):
    claim = Path("run/.holders/damaged.json")
    claim.parent.mkdir(parents=True)
    claim.write_bytes(content)
    assert ours.is_held()
    os.utime(claim, (0, 0))
    ours.refuse_if_held()
    assert not ours.is_held()
