"""What a learner or a component holds is saved, restored and kept equal over ranks."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from jobs import MPICH
from running import assert_same_run, train
from stepping import iterate, make_learner, open_envs

import drillbook
from drillbook.contracts import RunError
from drillbook.runner.storage.upgrade.on_policy import upgrade_config, upgrade_state

SMALL = {"batch_size": 16, "minibatch_size": 8, "epochs": 1}


@pytest.mark.parametrize(
    "method", ["algo.components=[methods:Hoarder]", "algo.name=methods:SavesItself"]
)
def test_a_resume_is_exact(method):
    whole = train("whole", method)
    train("halves", method, "steps=128")
    drillbook.resume("halves", ["steps=256"])
    assert_same_run(whole, "halves")


def test_ranks_that_train_on_their_own_data_stay_equal_and_resume_exactly():
    program = """
import drillbook, running
config = ["algo.components=[methods:WitnessedHoarder]", "checkpoint.every=64", "checkpoint.keep=9"]
running.train("run", *config)
drillbook.resume("run", checkpoint=128)
"""
    subprocess.run([MPICH, "-n", "2", sys.executable, "-c", program], check=True)
    seen = [Path(f"state-of-rank-{rank}").read_text().split() for rank in range(2)]
    assert seen[0] == seen[1]
    assert len(set(seen[0])) == 4
    assert_same_run("run", "run/superseded/1")


def test_what_follows_from_the_config_is_worked_out_anew():
    with open_envs(id="CartPole-v1") as envs:
        before, after = (
            make_learner(envs, components=[{"_target_": "methods:Scaled", "factor": f}], **SMALL)
            for f in (2, 3)
        )
        iterate(before, envs)
    after.load_state_dict(before.state_dict())
    assert (after.iteration, after.components["scaled"].factor) == (1, 3)


def test_what_cannot_be_brought_back_is_refused():
    with open_envs(id="CartPole-v1") as envs:
        with pytest.raises(RunError, match=r"PPO\.components\.locking\.locks\.0 is a lock"):
            make_learner(envs, components=["methods:Locking"], **SMALL)
        with pytest.raises(RunError, match=r"nothing trains .*late_head\.head\.weight"):
            iterate(make_learner(envs, components=["methods:LateHead"], **SMALL), envs)
        with pytest.raises(RunError, match=r"nothing trains ForgottenHead\.head\.weight"):
            iterate(make_learner(envs, "methods:ForgottenHead", **SMALL), envs)
        learner = make_learner(envs, components=["methods:LockingTransiently"], **SMALL)
    learner.hook = lambda: None
    with pytest.raises(RunError, match=r"PPO\.hook has become a function"):
        learner.state_dict()


def test_a_checkpoint_cannot_ask_for_any_class():
    with open_envs(id="CartPole-v1") as envs:
        learner = make_learner(envs, **SMALL)
    stored = {"$kind": "object", "$class": "subprocess:Popen"}
    with pytest.raises(RunError, match="subprocess:Popen"):
        learner.load_state_dict({"attributes": {"process": stored}})


def test_format_1_s_state_finds_its_attributes():
    with open_envs(range(1), id="CartPole-v1") as envs:
        shared = make_learner(envs).config.network.__class__(shared=True, hidden=[2])
        a2c = make_learner(envs, "a2c", prediction_coef=1, network=shared)
        ppo = make_learner(envs, value_lr=0.1, **SMALL)
    predictor = a2c.components["prediction"].predictor
    for learner, own in ((a2c, {}), (ppo, {"adapted_lr": 0.25})):
        moments = [torch.full_like(each, 7) for each in learner.updater.optimizer_state]
        updater = {"steps": 5, "optimizer": [torch.ones(1)] * bool(own) + moments}
        stored = {"iteration": 3, "updater": updater, "return_moments": torch.ones(3, 1).double()}
        state = {
            "policy": {"predictor.0.bias": torch.ones(64)},
            "algorithm": stored | own | {"hard_seeds": [4]},
            "algorithm_envs": {0: {"running_return": [1.5]}},
            "config": {"algo": {"lr": 0.5, "value_lr": 0.1}},
        }
        for _ in range(2):
            upgrade_state(state)
        learner.load_state_dict(state["algorithm"])
        learner.load_env_states(state["algorithm_envs"])
        assert state["policy"] == {}
        assert (learner.iteration, learner.reward_scaler.running.tolist()) == (3, [1.5])
        assert all((each == 7).all() for each in learner.updater.optimizer_state)
    assert (predictor[0].bias == 1).all()
    assert (ppo._adapted_lr, ppo._first_lr) == (0.25, 0.5)


@pytest.mark.parametrize(("library", "name"), [("pettingzoo", "ippo"), ("gymnasium", "ppo")])
def test_format_1_s_teams_get_their_own_learner(library, name):
    agents = vars(drillbook.algos.IPPOConfig(name="ippo").agents)
    document = {"algo": {"name": "ppo", "clip": 0.2, "agents": agents}, "env": {"library": library}}
    upgrade_config(document, lambda: None)
    assert (document["algo"]["name"], "agents" in document["algo"]) == (name, name == "ippo")
