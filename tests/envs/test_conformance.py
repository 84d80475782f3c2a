import re
import sys

import numpy as np
import pytest
import torch
import wandb
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from stepping import open_envs

from drillbook.contracts import ConfigError, EpisodeStart, RunError

BYTES, THREE = Box(0, 255, (3,), np.uint8), Box(-1, 1, (3,))
LEARNED = torch.full((3,), 0.5, requires_grad=True)


def first_step(name, workers=0, config=None, **kwargs):
    own = {"entry_point": f"odd_envs:{name}", "kwargs": kwargs, **(config or {})}
    with open_envs(range(3, 5), workers, **own) as envs:
        envs.reset({index: EpisodeStart(0) for index in envs.indices})
        envs.step(np.zeros_like(envs._buffers.action))
        return envs.latest.observation[1].copy(), envs.latest.reward[1]


@pytest.mark.parametrize(
    ("kwargs", "expected"),
    [
        ({"space": THREE, "seen": np.full(3, 0.5)}, [0.5] * 3),
        ({"space": THREE, "seen": [0, 1, -1]}, [0, 1, -1]),
        ({"space": THREE, "seen": np.float32([[0, 1.125, 0]])}, [0, 1.125, 0]),
        ({"space": THREE, "seen": LEARNED * 1, "reward": LEARNED[0] * 2}, [0.5] * 3),
        ({"space": THREE, "seen": list(LEARNED), "flag": torch.tensor([False])}, [0.5] * 3),
        ({"space": BYTES, "seen": np.float32([0, 7, 255]), "reward": np.ones(1)}, [0, 7, 255]),
        ({"space": Discrete(4, start=-1), "seen": np.int8(-1), "reward": True}, -1),
        ({"seen": 0.25, "id": "mine"}, [0.25]),
    ],
)
def test_a_harmless_difference_just_works(kwargs, expected):
    seen, reward = first_step("Giving", **kwargs)
    assert (seen.tolist(), reward) == (expected, 1)


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        (
            "Giving",
            {"space": BYTES, "seen": np.float32([0, 0.5, 0.9])},
            "in reset(), env 3 (odd_envs:Giving) gave 0.5 as observation[1], but it declares a Box "
            "of shape (3,) and dtype uint8, which cannot hold that.",
        ),
        ("Giving", {"space": BYTES, "seen": [0, 256, 0]}, "256 as observation[1]"),
        ("Giving", {"space": THREE, "seen": np.zeros(1)}, "of shape (1,), but it declares a Box"),
        ("Giving", {"space": THREE, "seen": np.zeros(4)}, "of shape (4,), but it declares a Box"),
        ("Giving", {"space": Box(0, 1, (2, 3)), "seen": np.zeros((3, 2))}, "of shape (3, 2)"),
        ("Giving", {"space": THREE, "seen": [0, [1, 2], 3]}, "[0, [1, 2], 3] as observation"),
        ("Giving", {"seen": None}, "None as observation"),
        ("Giving", {"space": Discrete(4), "seen": -1}, "-1 as observation, but it declares Discr"),
        ("Giving", {"space": Discrete(4), "seen": 1.5}, "1.5 as observation"),
        ("Giving", {"space": MultiDiscrete([2] * 99), "seen": [2] * 99}, "2 as observation[0]"),
        ("Giving", {"reward": np.ones(2)}, "step(), env 3 (odd_envs:Giving) gave reward of shape"),
        ("Giving", {"reward": "1"}, "'1' as reward, but one number is due"),
        ("Giving", {"flag": [True, False]}, "terminated of shape (2,)"),
        ("Giving", {"infos": ["done"]}, "'done' as info"),
        ("nested", {"arm": {"gear": [1, 3]}}, "3 as observation['arm']['gear'][1]"),
        ("nested", {"arm": {"angle": [0, 0]}}, "observation['arm']['angle'] of shape (2,)"),
        ("nested", {"lamps": [0, 2]}, "2 as observation['lamps'][1]"),
        ("nested", {"lamp": [0, 1]}, "keys ['arm', 'lamps', 'lamp'], but it declares"),
    ],
)
def test_a_difference_that_would_change_the_data_is_named(name, kwargs, message):
    with pytest.raises(RunError, match=re.escape(message)):
        first_step(name, **kwargs)


BATCHED, TEAM = {"batched": True}, {"library": "pettingzoo"}


@pytest.mark.parametrize(
    ("name", "config", "kwargs", "message"),
    [
        ("Giving", {"wrappers": ["FrameStack"]}, {"space": BYTES, "seen": [0.5] * 3}, "0.5 as obs"),
        ("Giving", {"wrappers": ["ScaleReward"]}, {"reward": [1, 2]}, "reward of shape (2,)"),
        ("Givings", BATCHED, {"space": THREE, "seen": np.zeros(3)}, "for each of 2 envs"),
        ("Givings", BATCHED, {"space": Discrete(4), "seen": [0, 4]}, "4 as observation[1]"),
        ("Givings", BATCHED, {"reward": 1.0}, "one number for each of 2 envs is due"),
        ("GivingTeam", TEAM, {"seen": [0.5]}, "observation['right'] of shape (1,)"),
        ("GivingTeam", TEAM, {"reward": [1, 2]}, "reward['left'] of shape (2,)"),
    ],
)
def test_so_it_is_under_wrappers_in_batches_and_in_teams(name, config, kwargs, message):
    with pytest.raises(RunError, match=re.escape(message)):
        first_step(name, config=config, **kwargs)


def test_a_batch_may_give_tensors():
    given = {"seen": LEARNED[:2, None] * 1, "reward": LEARNED[:2, None] * 2}
    seen, reward = first_step("Givings", config=BATCHED, **given)
    assert (seen.tolist(), reward) == ([0.5], 1)


def test_a_worker_gives_the_same_one_line():
    with pytest.raises(RunError, match=r"^in reset\(\), env 3 .*float32\.$"):
        first_step("Giving", 1, seen=[0, 0])


@pytest.mark.parametrize(
    ("where", "workers"), [("make", 0), ("reset", 0), ("step", 0), ("step", 1)]
)
def test_an_env_that_exits_has_failed(where, workers):
    with pytest.raises(RunError, match=r"called sys.exit\(0\) in Leaving.leave \(.*odd_envs.py:"):
        first_step("Leaving", workers, where=where)


def test_the_place_of_an_exit_is_the_env_s_also_under_wandb(monkeypatch):
    monkeypatch.setattr(sys, "exit", sys.exit)  # Undoes what wandb does to it.
    with wandb.init(mode="offline"), pytest.raises(RunError, match=r"in Leaving\.leave"):
        first_step("Leaving", where="step")


@pytest.mark.parametrize(
    ("per_env", "workers", "part"),
    [({"limit": [1, 0.1]}, 0, "action"), ({"size": 1}, 2, "observation")],
)
def test_envs_with_unlike_spaces_are_refused(per_env, workers, part):
    with pytest.raises(ConfigError, match=rf"env.per_env: env 1 .* has the {part} space"):
        open_envs(workers=workers, entry_point="odd_envs:motor", per_env=per_env)


def test_the_bounds_of_observations_may_differ():
    with open_envs(entry_point="odd_envs:motor", per_env={"limit": [2, 3]}) as envs:
        assert envs.spaces.observation.shape == (1,)
