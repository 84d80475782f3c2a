"""A slip in a user's method is named, and never changes results unseen."""

import pytest
from running import train
from stepping import iterate, learner_with, open_envs

from drillbook.contracts import ConfigError, RunError

SMALL = {"batch_size": 16, "minibatch_size": 8, "epochs": 1}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("slips:Broadcasting", r"Broadcasting.loss .* \[8\] or \[\], and gave \[8, 8\]"),
        ("slips:Orphan", r"Orphan.__init__ must call super"),
    ],
)
def test_a_broken_learner_is_refused(name, message):
    with open_envs(id="CartPole-v1") as envs, pytest.raises(RunError, match=message):
        iterate(learner_with(envs, name, **SMALL), envs)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("slips:ColumnTargets", r"targets .* shape \[64\], and returned \[64, 1\]"),
        ("slips:Unreduced", r"Unreduced.critic_loss .* a mean, and gave \[64\]"),
    ],
)
def test_a_wrong_shape_is_refused_off_policy(name, message):
    with open_envs(id="CartPole-v1") as envs:
        learner = learner_with(envs, name, warmup_steps=0)
        with pytest.raises(RunError, match=message):
            iterate(learner, envs)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("algo.name=slips:Undecorated", "fields of PlainConfig would be ignored"),
        ("algo.network.encoder=slips:ListEncoder", "plain container, `layers`"),
    ],
)
def test_what_would_be_ignored_is_refused(override, message):
    with pytest.raises(ConfigError, match=message):
        train("run", override)


def test_a_hook_that_nothing_calls_is_named(caplog):
    with open_envs(id="CartPole-v1") as envs:
        learner_with(envs, "ppo", components=["slips:Helped"], **SMALL)
        assert "never calls" not in caplog.text
        learner_with(envs, "slips:Misplaced", components=["slips:Misspelt"])
    assert "DQN never calls Misplaced.loss" in caplog.text
    assert "Component never calls Misspelt.reward" in caplog.text


@pytest.mark.filterwarnings("error:Converting a tensor")
def test_a_component_s_metrics_replace_no_others():
    with open_envs(id="CartPole-v1") as envs:
        learner = learner_with(envs, "ppo", components=["slips:Homonyms"] * 2, **SMALL)
        metrics = iterate(learner, envs)
    names = ("homonyms_loss", "homonyms_entropy", "own", "homonyms_2_own")
    assert [metrics[each] for each in names] == [77, 78, 79, 79]
    assert metrics["entropy"] < 1
    assert metrics["loss"] != 77
