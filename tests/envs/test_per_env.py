import re
from pathlib import Path

import pytest
from running import train

from drillbook.contracts import ConfigError
from drillbook.runner.cli import main

# A file stands for the simulator, which like a real one serves a single client.
REMOTE = """
from pathlib import Path
from drillbook.envs.tasks.maze import Maze
from gymnasium.wrappers import FlattenObservation, TimeLimit

class Client(Maze):
    def close(self):
        self.connection.unlink()

def connect(host, port, render_mode=None):
    env = Client(render_mode=render_mode)
    env.connection = Path(f"{port}.busy")
    env.connection.touch(exist_ok=False)
    with open("connections.txt", "a") as file:
        print(f"{host}:{port}", file=file)
    return TimeLimit(FlattenObservation(env), 4)
"""
KEYS = ["env=gym", "env.entry_point=remote:connect", "env.per_env.port=9000", "num_envs=2"]
FULL = ["eval.every=64", "launcher.num_cpu=2", "wandb.mode=offline", "wandb.video.every=64"]


@pytest.fixture(autouse=True)
def remote():
    Path("remote.py").write_text(REMOTE)


def connections():
    made = Path("connections.txt").read_text().split()
    Path("connections.txt").unlink()
    return made


def test_every_live_env_on_every_rank_has_an_address_of_its_own():
    folder = train("run", *KEYS, *FULL, "env.per_env.host=[a,b,c,d,e]", "steps=64", "compile=false")
    assert set(connections()) == {"a:9000", "b:9001", "c:9002", "d:9003", "e:9004"}
    assert main(["eval", str(folder), "--episodes", "1"]) == 0
    assert set(connections()) == {"c:9002"}


def test_a_run_without_evaluation_needs_no_spare_address():
    keys = [*KEYS, "eval.final=false", "steps=64", "compile=false"]
    one = train("runs/one", *keys, "env.per_env.host=[a,b]")
    assert connections() == ["a:9000", "b:9001"] * 2  # To check them, and to train.
    assert main(["eval", str(one), "--episodes", "1"]) == 0
    assert set(connections()) == {"a:9000"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            [*FULL, "env.per_env.host=[a,b,c,d]"],
            "env.per_env.host: it lists 4, and the run has 5 envs: 2 for training, "
            "2 for evaluation, 1 for videos.",
        ),
        (["launcher.num_cpu=3", "env.per_env.host=[a,b]"], "3 for training"),
        (["env.per_env.host=[]"], "env.per_env.host: the list is empty"),
        (["env.per_env.host=a"], "env.per_env.host"),
        (["env.kwargs.port=1"], "env.per_env.port: env.kwargs.port is set too"),
        (["env.batched=true"], "env.per_env: a batched env"),
    ],
)
def test_what_cannot_work_is_refused_before_any_env_is_made(keys, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        train("run", *KEYS, *keys)
    assert not Path("connections.txt").exists()
