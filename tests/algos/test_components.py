"""Components' hooks with the on-policy learners, and variants that override the loss."""

import sys
from pathlib import Path

import pytest
import torch
from running import ROOT, rows, train
from stepping import batch_of, iterate, learner_with, open_envs

from drillbook.algos.data.collector import Collector
from drillbook.contracts import ConfigError, EpisodeStart, RunError

SMALL = {"batch_size": 16, "minibatch_size": 8, "epochs": 1, "network": {"hidden": [8]}}
COUNTING = {"entry_point": "toys:Counting"}
TEAM = {"library": "pettingzoo", "entry_point": "team_toys:Leaving"}
LEARNERS = [(name, COUNTING) for name in ("ppo", "trpo", "a2c", "acktr", "reinforce")]
LEARNERS.append(("ippo", TEAM))


def small(envs, name, *components, **config):
    baseline = {"baseline": True} if name == "reinforce" else {}
    return learner_with(envs, name, components=[*components], **SMALL | baseline | config)


@pytest.mark.parametrize(("name", "env"), LEARNERS)
def test_rewards_are_chained_before_the_returns(name, env):
    returns = []
    for components in ([], ["methods:Scaled", {"_target_": "methods:Scaled", "factor": 5}]):
        with open_envs(**env) as envs:
            learner = small(envs, name, *components, gamma=0)
            learner.components.steer = lambda collector: None  # So both play the same episodes.
            batch = batch_of(learner, envs)
            returns.append(batch["returns"][batch["returns"] != batch["old_values"]])
    assert returns[0].min() > 0.99
    torch.testing.assert_close(returns[1], 10 * returns[0])


def test_starts_are_chained():
    with open_envs(**COUNTING) as envs:
        triple, collector = {"_target_": "methods:Scaled", "factor": 3}, Collector(envs, 0)
        small(envs, "ppo", "methods:Scaled", triple).components.steer(collector)
    assert collector.on_episode_start(0, EpisodeStart(7)).seed == 42


@pytest.mark.parametrize(("name", "env"), LEARNERS)
def test_copies_add_minibatches_and_a_term_moves_the_weights(name, env):
    with open_envs(**env) as envs:
        plain, joined = small(envs, name), small(envs, name, "methods:Copied", "methods:PullValues")
        metrics = [iterate(each, envs, times=2, progress=0.5) for each in (plain, joined)]
    assert metrics[1]["updates"] == 2 * metrics[0]["updates"]
    assert metrics[1]["aim"] == pytest.approx(50)
    assert metrics[1]["pull_values_loss"] == pytest.approx(50, abs=5)
    assert joined.policy.vf[-1].bias > max(plain.policy.vf[-1].bias, 0)


@pytest.mark.parametrize("learner", ["algo=ppo", "algo.name=vanilla_pg:VanillaPG"])
def test_the_auxiliary_loss_of_the_examples_learns_and_compiles(learner, caplog):
    sys.path.append(str(ROOT / "examples"))
    assert len((ROOT / "examples/reward_prediction.py").read_text().splitlines()) < 30
    config = [learner, "algo.components=[reward_prediction:RewardPrediction]", "algo.lr=0.01"]
    config += ["algo.epochs=6"]
    eager, compiled = (train(each, *config, f"compile={each}") for each in ("false", "true"))
    errors = [row["train/reward_error"] for row in rows(compiled)]
    assert errors[-1] < 0.8 * errors[0]
    assert "eagerly" not in caplog.text
    assert errors[0] == pytest.approx(rows(eager)[0]["train/reward_error"], rel=1e-3)


def test_a_subclass_changes_the_loss_in_one_method_and_it_compiles(caplog):
    config = ["compile=true", "algo.lr=0.003", "algo.epochs=4"]
    plain = rows(train("plain", *config, "compile=false"))[-1]
    penalized = rows(train("penalized", *config, "algo.name=methods:Penalized"))[-1]
    assert 0 < penalized["train/penalty"] < plain["train/kl"] / 2
    assert "eagerly" not in caplog.text


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo.components=[rmd]"], "no component is called rmd. Did you mean rnd"),
        (["algo.components=[{factor:1}]"], "an entry has no name"),
        (["algo.components=[methods:Missing]"], "cannot import methods:Missing"),
        (["algo.components=[methods:Average]"], "must be a subclass of drillbook.Component"),
        (["algo.components=[{_target_:methods:Scaled,factr:1}]"], "Did you mean factor"),
        (["algo.components=[{_target_:methods:Scaled,factor:x}]"], "factor=x. .* valid number"),
        (["algo.components=[methods:Scaled]", "env.batched=true"], "ignores Scaled.choose_start"),
        (["algo.components=[methods:Column]", "algo=trpo"], 'only for "critic"'),
        (["algo.components=[methods:PullValues]", "algo=reinforce"], 'only for "actor"'),
        (["algo.components=[methods:Copied]", "algo.network.memory=gru"], "hidden states"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(overrides, message):
    with pytest.raises(ConfigError, match=message):
        train("run", *overrides)
    assert not Path("run").exists()


def test_what_only_a_learner_can_show_is_refused_with_its_cause():
    sys.path.append(str(ROOT / "examples"))
    with open_envs(**COUNTING) as envs:
        with pytest.raises(ConfigError, match="K-FAC has no factors"):
            small(envs, "acktr", "reward_prediction:RewardPrediction")
        with pytest.raises(RunError, match=r"Column.loss must give .* \[8\] or \[\].* \[8, 1\]"):
            iterate(small(envs, "ppo", "methods:Column"), envs)
