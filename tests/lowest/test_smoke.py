"""Uses each dependency once. `make test-lowest` runs this on their lower bounds."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.specifiers import Specifier
from running import TINY, command, info, train

from drillbook.runner.cli import main

FEW = ["eval.episodes=1", "eval.max_steps=10"]


def test_the_lower_bounds_are_what_is_installed():
    pins = subprocess.check_output([sys.executable, Path(__file__).with_name("pins.py")], text=True)
    for name, bound in (pin.split("==") for pin in pins.split()):
        assert importlib.metadata.version(name) in Specifier(f"=={bound}"), name


@pytest.mark.parametrize(
    "overrides",
    [
        "env=atari_pong",
        "env=lunarlander",
        "env=envpool env.id=CartPole-v1",
        "env=minigrid_empty",
        "env=hopper",
        "env=fetch_reach",
        "algo=ippo env=simple_spread",
        "launcher.num_cpu=3",
    ],
)
def test_it_trains(overrides):
    assert info(train("run", *overrides.split()))["status"] == "finished"


def test_a_compiled_run_is_logged_resumed_filmed_exported_and_reported():
    train("run", "compile=true", "log.tensorboard=true", "wandb.mode=offline", *FEW)
    assert info("run")["compiled"]
    for line in ("resume run steps=512", "eval run --video film.mp4", "export run", "report run"):
        assert main(line.split()) == 0, line
    assert Path("run/wandb").exists()


def test_a_search_runs_under_submitit():
    search = ["sweep.search.trials=1", "+sweep.search.space={algo.lr:[1e-3,1e-4]}"]
    done = command("train", "-m", *TINY, *FEW, *search, "hydra/launcher=submitit_local")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_benchmarks_lock_leaves_others_out():
    from filelock import FileLock, Timeout

    with FileLock("lock"), pytest.raises(Timeout):
        FileLock("lock").acquire(blocking=False)
