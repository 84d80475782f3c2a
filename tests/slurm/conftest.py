"""These tests need the Slurm of slurm.sh, and `make test-slurm` provides it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from running import DRILLBOOK, ROOT, TINY, command, wait_until
from slurm_jobs import MOODY, queue


@pytest.fixture(scope="session", autouse=True)
def own_cluster():
    """They cancel jobs, so they must never meet a real cluster."""
    config = Path(os.environ.get("SLURM_CONF", os.devnull)).read_text()
    if "ClusterName=drillbook\n" not in config:
        pytest.exit("Run these tests with `make test-slurm`.", returncode=2)


@pytest.fixture(autouse=True)
def empty_queue(in_empty_folder, monkeypatch):
    shutil.copy(ROOT / "tests/sweeps/moody_env.py", ".")
    monkeypatch.setenv("PATH", str(Path(DRILLBOOK).parent), prepend=os.pathsep)
    yield
    if jobs := queue():
        subprocess.run(["scancel", "--full", "--signal=KILL", *jobs], check=False)
    wait_until(lambda: not queue())


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """A run on two ranks that has never seen Slurm."""
    folder = tmp_path_factory.mktemp("undisturbed")
    shutil.copy(ROOT / "tests/sweeps/moody_env.py", folder)
    done = command("train", *TINY, *MOODY, "launcher.num_cpu=2", "hydra.run.dir=run", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "run"
