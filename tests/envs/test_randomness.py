import random
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from stepping import open_envs, roll_out

from drillbook.contracts import EpisodeStart


def rewards(indices, workers=0, name="odd_envs:Drawing", **kwargs):
    with open_envs(indices, workers, entry_point=name, kwargs=kwargs) as envs:
        found = []
        for step in range(48):
            if step % 4 == 0:
                envs.reset({index: EpisodeStart(100 * index + step) for index in indices})
            envs.step(np.zeros(len(indices), int))
            found.append(envs.latest.reward.copy())
    return np.array(found)[-8:]


@pytest.mark.parametrize("when", ["make", "reset", "step"])
@pytest.mark.parametrize("source", ["numpy", "random", "torch", "space", "new_space", "np_random"])
def test_what_an_env_draws_follows_from_its_own_seed(source, when):
    if (source, when) == ("space", "make"):
        source = "new_space"
    together = rewards(range(3), source=source, when=when)
    assert np.array_equal(together[:, 1:2], rewards(range(1, 2), source=source, when=when))
    assert len(set(together[-1])) == 3
    assert len(set(together[:, 0])) == {"make": 1, "reset": 2, "step": 8}[when]


def test_so_it_does_in_a_worker_where_the_env_imports_torch():
    given = {"source": "torch", "when": "step"}
    assert np.array_equal(rewards(range(2), 1, **given), rewards(range(2), **given))


def test_a_draw_that_the_env_s_source_does_not_show_is_noticed(monkeypatch):
    Path("hidden_draws.py").write_text(
        "import gymnasium as gym\n"
        "class Env(gym.Env):\n"
        "    observation_space = action_space = gym.spaces.Discrete(1)\n"
        "    def reset(self, *, seed=None, options=None): return 0, {}\n"
        "    def step(self, action): return 0, __import__('random').random(), False, False, {}\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    together = rewards(range(2), name="hidden_draws:Env")
    assert np.array_equal(together[:, 1:], rewards(range(1, 2), name="hidden_draws:Env"))
    del sys.modules["hidden_draws"]


@pytest.mark.parametrize(
    ("name", "imports", "draw"),
    [
        ("by_library", "import networkx", "len(networkx.gnp_random_graph(60, 0.5).edges)"),
        ("by_method", "from numpy.random import rand", "rand()"),
        ("by_alias", "from torch import rand as draw", "draw(()).item()"),
        ("by_star", "from numpy import *", "random.rand()"),
    ],
)
def test_a_late_first_draw_follows_from_the_seed(monkeypatch, name, imports, draw):
    Path(f"{name}.py").write_text(
        f"import gymnasium as gym\n{imports}\n"
        "class Env(gym.Env):\n"
        "    observation_space = action_space = gym.spaces.Discrete(1)\n"
        "    steps = 0\n"
        "    def reset(self, *, seed=None, options=None): return 0, {}\n"
        "    def step(self, action):\n"
        "        self.steps += 1\n"
        f"        return 0, {draw} if self.steps > 40 else 0, False, False, {{}}\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    together = rewards(range(2), name=f"{name}:Env")
    assert np.array_equal(together[:, 1:], rewards(range(1, 2), name=f"{name}:Env"))
    assert not np.array_equal(*together.T)


@pytest.mark.parametrize("source", ["numpy", "random", "torch"])
def test_the_learner_s_generators_are_left_alone(source):
    def draws(between):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        between()
        return random.random(), np.random.random(), torch.rand(()).item()

    assert draws(lambda: rewards(range(2), source=source)) == draws(lambda: None)


def test_a_batched_env_plays_the_same_episodes_however_it_is_split():
    batched = {"entry_point": "drillbook.envs.tasks.cartpole:CartPoles", "batched": True}
    with open_envs(range(4), **batched) as envs:
        whole = roll_out(envs, 60).observations
    with open_envs(range(2, 4), **batched) as envs:
        assert np.array_equal(roll_out(envs, 60).observations, whole[:, 2:])
