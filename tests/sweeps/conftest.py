import shutil
import subprocess
from pathlib import Path

import pytest
from running import DRILLBOOK, wait_until


@pytest.fixture
def moody(in_empty_folder):
    """The overrides that choose the env in moody_env.py."""
    shutil.copy(Path(__file__).with_name("moody_env.py"), ".")
    return ["env=gym", "env.entry_point=moody_env:Moody", "eval.max_steps=500", "eval.episodes=2"]


@pytest.fixture
def experiment(in_empty_folder):
    def write(text, name="mine"):
        Path("conf/experiment").mkdir(parents=True, exist_ok=True)
        Path(f"conf/experiment/{name}.yaml").write_text(text or "# Sets nothing.\n")
        return f"+experiment={name}"

    return write


@pytest.fixture
def held_sweep(moody):
    """Starts a sweep whose jobs are held in their first step. By default it waits for that."""
    started = []

    def start(*arguments, until="holding"):
        Path("hold").touch()
        process = subprocess.Popen(
            [DRILLBOOK, "train", "-m", *moody, "hydra.sweep.dir=sweep", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        wait_until(lambda: Path(until).exists() or process.poll() is not None)
        assert process.poll() is None, process.communicate()[0]
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
