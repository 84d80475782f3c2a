"""Jobs in the background, and the processes that they consist of."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from running import DRILLBOOK, TINY, wait_until

MPICH = str(Path(sys.executable).with_name("mpiexec"))
OPEN_MPI = shutil.which("mpiexec.openmpi")
needs_open_mpi = pytest.mark.skipif(not OPEN_MPI, reason="needs Open MPI")

WANDER = ["env=gym", "env.entry_point=toys:Wander"]
PLACEMENTS = {
    "local": ["launcher=local"],
    "subproc": ["launcher=subproc", "launcher.num_cpu=2"],
    "mpich": ["launcher.num_cpu=2"],
    "mpich+workers": ["launcher.num_cpu=2", "launcher.env_workers=1"],
    "openmpi": ["launcher.num_cpu=2", f"launcher.mpiexec={OPEN_MPI}"],
}


def placements(*names):
    return [
        pytest.param(PLACEMENTS[n], id=n, marks=[needs_open_mpi] * (n == "openmpi")) for n in names
    ]


class Job:
    """A tiny run in the folder `run`, in a process group of its own, as a shell would start it."""

    def __init__(self, *overrides, prefix=(), command=("train", *TINY, "hydra.run.dir=run")):
        self._log = Path("job.log")
        self._mark = str(self._log.absolute())
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, DRILLBOOK, *command, *overrides],
                stdout=log,
                stderr=log,
                env={**os.environ, "JOB_MARK": self._mark},
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes():
            process.kill()
        self.process.wait()

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, path):
        wait_until(lambda: Path(path).exists() or self.process.poll() is not None)
        assert Path(path).exists(), self.output

    def wait(self):
        """The exit status, once every process of the job has ended."""
        status = self.process.wait(120)
        wait_until(lambda: not self.processes(), seconds=20)
        return status

    def processes(self):
        found = psutil.process_iter(["environ"], ad_value=None)
        return [
            each for each in found if (each.info["environ"] or {}).get("JOB_MARK") == self._mark
        ]
