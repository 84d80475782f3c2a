"""What a run says at its end about its learning."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from gymnasium.spaces import Box, Discrete
from judged_envs import judged_env
from running import episodes, info, train

import drillbook
from drillbook.contracts import Episode
from drillbook.runner.config.validation import validate
from drillbook.runner.training.callbacks.base import Run
from drillbook.runner.training.diagnosis import causes
from drillbook.runner.training.progress import Progress

LEARNING = ["steps=1024", "algo.lr=0.01"]
FLAT, RISING = [0, 1] * 40, [0, 1] * 20 + [9, 10] * 20


@pytest.mark.parametrize("kwargs", [{}, {"fault": "bandit", "length": 1}])
def test_a_healthy_run_states_its_gain_and_names_no_cause(kwargs, capsys):
    run = train("run", *judged_env("Signal", **kwargs), *LEARNING, "eval.final=true")
    returns = [score for score, _ in episodes(run)]
    first, last = sum(returns[:20]) / 20, sum(returns[-20:]) / 20
    assert last > first
    line = f"Return: {first:g} in the first 20 episodes, and {last:g} in the last 20 episodes."
    assert line in capsys.readouterr().out
    assert info(run)["advice"] == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("flat", "The reward never varied: all 64 episodes had the return 0."),
        ("endless", "No episode ended in 64 steps of an env."),
        ("blind", "The observation was constant"),
    ],
)
def test_a_fault_of_the_env_is_named_once(fault, cause, capsys):
    run = train("run", *judged_env("Signal", fault=fault))
    assert capsys.readouterr().out.count(cause) == len(info(run)["advice"]) == 1


def test_the_advice_for_endless_episodes_works():
    keys = [*judged_env("Signal", fault="endless"), "env.kwargs.max_episode_steps=4"]
    assert info(train("run", *keys))["advice"] == []


def test_a_run_that_is_too_short_for_an_episode_is_not_blamed_on_the_env():
    keys = [*judged_env("Signal", length=100), "eval.final=true", "eval.episodes=1"]
    assert info(train("run", *keys))["advice"] == []


def test_a_resume_on_other_ranks_says_the_same(capfd):
    keys = judged_env("Signal", fault="blind")
    whole, split = train("whole", *keys), train("split", *keys, "steps=128")
    capfd.readouterr()
    drillbook.resume(split, ["steps=256", "launcher.num_cpu=2"])
    assert capfd.readouterr().out.count("The observation was constant") == 1
    assert info(split)["advice"] == info(whole)["advice"]
    assert info(split)["returns"]["first"] == info(whole)["returns"]["first"]


def test_a_learning_rate_that_wrecks_the_policy_is_named():
    run = train("run", *judged_env("Signal"), "steps=1024", "algo.lr=0.5")
    (line,) = info(run)["advice"]
    assert "algo.lr" in line


def causes_after(returns, row, algo="ppo", action=Discrete(2)):  # noqa: B008
    tree = {"algo": {"name": algo}, "env": {"id": "CartPole-v1"}, "log": {"window": 20}}
    config, progress = validate(tree), Progress()
    progress.signs.observation_is_constant = False
    for number, score in enumerate(returns):
        progress.steps += 100
        progress.note_episodes([Episode(score, 100, {}, began=number)], config)
        metrics = progress.metrics(config) | {"train/updates": 1} | row
        progress.signs.note_row(metrics)
    return causes(Run(config, Path(), SimpleNamespace(action_space=action), progress, metrics))


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ({"train/approx_kl": 4, "train/entropy": 0}, {}, "a KL of 4. Lower algo.lr"),
        ({"train/entropy": 0.01}, {}, "Raise algo.entropy_coef"),
        ({"train/entropy": -5}, {"algo": "sac", "action": Box(-1, 1, (2,))}, "target_entropy"),
        ({"train/saturated_actions": 0.95}, {"algo": "td3"}, "95% of the actions are saturated"),
        ({"train/start_q": 80, "train/start_return": 0.5}, {"algo": "dqn"}, "Q is 80 where"),
    ],
)
def test_a_symptom_is_named_only_without_a_gain(row, options, words):
    (line,) = causes_after(FLAT, row, **options)
    assert words in line
    assert causes_after(RISING, row, **options) == []


def test_ordinary_values_are_no_symptoms():
    row = {"train/approx_kl": 0.05, "train/entropy": -3, "train/saturated_actions": 0.4}
    row |= {"train/start_q": 1.5, "train/start_return": 0.5}
    assert causes_after(FLAT, row, "sac", Box(-1, 1, (3,))) == []


@pytest.mark.parametrize(
    ("returns", "row", "words"),
    [
        (RISING + FLAT, {}, "The return rose to 9.5 by step 6,000, and fell back."),
        (RISING, {"eval/return": 0}, "with deterministic actions it scores 0."),
        (FLAT, {"train/updates": 0}, "before its first update"),
    ],
)
def test_other_causes(returns, row, words):
    (line,) = causes_after(returns, row, "dqn")
    assert words in line
