"""An online learner takes a log, and an offline actor, for each kind of action."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, MultiBinary, MultiDiscrete
from space_runs import policy_of
from space_toys import DONE, VECTOR
from stepping import iterate, learner_with, open_envs

from drillbook.algos.data.dataset import Dataset
from drillbook.algos.dqn.branches import Branches
from drillbook.algos.offline.handover import hand_over, why_unfit
from drillbook.algos.offline.logged_steps import LoggedSteps
from drillbook.contracts import dtype_of, to_record

FEW, AMOUNTS = MultiDiscrete([3, 4], start=[-1, 2]), Box(1, 4, (1,), np.int64)
CPU = torch.device("cpu")
NETWORK = {"network": {"hidden": [8]}, "normalize_observations": True}


def sampled(space, count):
    space.seed(0)
    return np.array(
        [to_record(space.sample(), dtype_of(space)) for _ in range(count)], dtype_of(space)
    )


def log_of(spaces):
    observations = np.random.default_rng(0).uniform(-1, 1, (10, 3)).astype("f")
    episode = np.array([9]), np.array([True]), np.array([0]), np.array([0])
    return Dataset(spaces, observations, sampled(spaces.action, 9), np.ones(9), *episode)


def learner_around(policy, log_std=None):
    config = SimpleNamespace(network=SimpleNamespace(log_std=log_std))
    return SimpleNamespace(policy=policy, config=config, context=SimpleNamespace(device=CPU))


@pytest.mark.parametrize(
    "space", [FEW, AMOUNTS, MultiBinary(2), *(DONE[each] for each in ("choice", "choices", "many"))]
)
def test_logged_choices_become_the_outputs_that_stand_for_them(space):
    branches, actions = Branches(space), sampled(space, 20)
    assert np.array_equal(branches.to_env(branches.from_env(actions)), actions)


@pytest.mark.parametrize(("algo", "done"), [("dqn", "choices"), ("td3", "boxes")])
def test_a_log_of_composite_actions_joins_replay(algo, done):
    keys = {"warmup_steps": 0, "collect_steps": 4, "batch_size": 4, "update_ratio": 0.25}
    with open_envs(entry_point="space_toys:Random", kwargs={"done": done}) as envs:
        learner = learner_with(envs, algo, **keys, **NETWORK)
        LoggedSteps(log_of(envs.spaces)).join(learner)
        assert iterate(learner, envs)["updates"] == 1


@pytest.mark.parametrize("space", [FEW, DONE["many"]])
def test_dqn_starts_with_the_choices_of_an_offline_actor(space):
    source, policy = (policy_of(algo, VECTOR, space, **NETWORK) for algo in ("bc", "dqn"))
    assert why_unfit(source, policy) is None
    hand_over(source, learner_around(policy), None)
    observations = 3 * torch.randn(50, 3)
    assert policy(observations).equal(source(observations))


def test_dqn_takes_no_actor_that_gives_amounts():
    source, policy = (policy_of(algo, VECTOR, AMOUNTS, **NETWORK) for algo in ("bc", "dqn"))
    assert "gives amounts" in why_unfit(source, policy)


def test_a_typed_spread_of_one_is_kept():
    source = policy_of("bc", VECTOR, VECTOR, **NETWORK)
    policy = policy_of("ppo", VECTOR, VECTOR, network={"hidden": [8], "activation": "relu"})
    data = log_of(SimpleNamespace(observation=VECTOR, action=VECTOR))
    hand_over(source, learner_around(policy, log_std=0.0), data)
    assert policy.head.log_std.tolist() == [0, 0, 0]
