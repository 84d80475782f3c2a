import json
from pathlib import Path

import numpy as np
import pytest
import torch
from configs import train
from running import rows
from stepping import learner_with, open_envs

import drillbook
from drillbook.algos.components.value_disagreement import goal_probabilities, value_variance
from drillbook.algos.data.collector import Collector
from drillbook.algos.evaluation import play_episodes
from drillbook.contracts import ConfigError
from drillbook.runner.cli import main

MAZE = {"entry_point": "drillbook.envs.tasks.maze:Maze", "kwargs": {"max_episode_steps": 2}}


def with_ensemble(envs, **config):
    vds = {"members": 2, "candidates": 64, "batch_size": 4, "update_ratio": 0.02}
    sizes = {"network": {"hidden": [4]}, "warmup_steps": 0, "update_ratio": 0.02, "batch_size": 4}
    return learner_with(envs, "ddpg", vds=vds, **sizes, **config)


def set_values(members, *values):
    for member, value in zip(members, values, strict=True):
        member.output.weight.data[:], member.output.bias.data[:] = 0, value


@pytest.mark.parametrize(
    ("weighting", "weights"),
    [
        ("std", [0, 1, 2]),
        ("var", [0, 1, 4]),
        ("tanh", [0, 0.7616, 0.9993]),
        ("exp", [1, 2.718, 7.389]),
    ],
)
def test_chances_by_hand(weighting, weights):
    expected = np.divide(weights, sum(weights))
    assert goal_probabilities(np.array([0.0, 1, 4]), weighting) == pytest.approx(expected, abs=1e-3)
    assert goal_probabilities(np.zeros(4), weighting).tolist() == [0.25] * 4
    assert goal_probabilities(np.array([0, 1e9]), weighting).tolist() == [0, 1]


def test_each_member_learns_from_its_own_samples_and_its_own_target():
    with open_envs(**MAZE) as envs:
        learner = with_ensemble(envs, gamma=0.5, reward_bounds=[-4.5, 0])
    set_values(learner.policy.ensemble, 1, 2)
    set_values(learner.target.ensemble, -10, -30)
    batch = dict.fromkeys(
        ("observations", "next_observations"), torch.zeros(2, 24, dtype=torch.uint8)
    )
    batch |= {"actions": torch.zeros(2, 2), "rewards": torch.tensor([0.0, -1])}
    batch["discounts"] = torch.full((2,), 0.5)
    loss = learner.components["value_disagreement"].ensemble_loss(learner.policy, batch, {})["loss"]
    assert loss.item() == (1 + 5) ** 2 + (2 + 9) ** 2


def test_values_are_clipped_before_they_are_compared():
    with open_envs(**MAZE) as envs:
        policy, seen = with_ensemble(envs).policy, envs.latest.observation[:1].copy()
    set_values(policy.ensemble, -2, 6)
    assert value_variance(policy, seen, np.zeros((1, 2)), None) == 16
    assert value_variance(policy, seen, np.zeros((1, 2)), (-9, 0)) == 1


def test_training_goals_are_where_the_members_differ_and_evaluation_goals_are_not():
    with open_envs(**MAZE) as envs:
        learner, collector, goals = with_ensemble(envs), Collector(envs, 0), []
        learner.iterate(collector, 0)
        assert learner.components["value_disagreement"].chosen_goals[0][:, 0].min() < 0
        # The members now differ by how far a goal is to the right of the middle.
        for parameter in learner.policy.ensemble.parameters():
            parameter.data[:] = 0
        member = learner.policy.ensemble[0]
        member.after[0].weight.data[0, 2] = member.output.weight.data[0, 0] = 1
        seen = collector.collect(learner.explorer, 40).observations[2:]
        assert seen["desired_goal"][..., 0].min() > 0
        play_episodes(envs, learner.policy, range(9), True, 1, lambda _, o, *__: goals.append(o))
    assert min(each["desired_goal"][0] for each in goals) < 0


def test_only_the_ensemble_of_a_frozen_policy_learns():
    plain = drillbook.load_policy(train("her", "vds", "algo.vds.members=0")).state_dict()
    folder = train(
        "run", "vds", "init_from=her", "algo.vds.freeze_policy=true", "checkpoint.every=64"
    )
    earlier, last = (drillbook.load_policy(folder, checkpoint=at).state_dict() for at in (192, 256))
    changed = {name for name in last if not last[name].equal(plain.get(name, earlier[name]))}
    assert {name.split(".")[0] for name in changed} == {"ensemble"}
    assert rows(folder)[-1]["train/ensemble_updates"] == 12


def test_it_chooses_goals_for_fetch():
    folder = train("run", "vds", "env=fetch_push", "num_envs=1", "steps=128")
    assert rows(folder)[-1]["train/ensemble_loss"] > 0


def test_the_report_draws_the_maze():
    train("run", "vds")
    main(["report", "run", "--out", "report"])
    (env,) = json.loads(Path("report/summary.json").read_text())["envs"]
    assert any(name.endswith("maze-1.png") for name in env["figures"])
    assert "Success, disagreement and chosen goals" in Path("report/index.html").read_text()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo.vds.members=1"], "at least 2"),
        (["algo.vds.freeze_policy=true"], "init_from=DIR"),
        (["env=pendulum"], "algo.vds.members: choosing goals needs a Dict"),
        (["env=robotics", "env.id=PointMaze_UMaze-v3"], "needs the env's method sample_goals"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(overrides, message):
    with pytest.raises(ConfigError, match=message):
        train("run", "vds", *overrides)
    assert not Path("run").exists()
