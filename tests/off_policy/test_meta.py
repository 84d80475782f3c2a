from pathlib import Path

import numpy as np
import pytest
import torch
from configs import train
from running import rows
from stepping import learner_with, open_envs

from drillbook.algos.backend.optimizers import Adam
from drillbook.algos.data.collector import Collector
from drillbook.algos.evaluation import play_episodes
from drillbook.algos.meta_td3.implicit import Proximal, implicit_gradient
from drillbook.contracts import ConfigError
from drillbook.runner.cli import main

CURVATURE, CENTRE, AIM = torch.tensor([[3.0, 1], [1, 2]]), torch.tensor([1.0, -2]), torch.ones(2)


def training_loss(weights):
    return (weights - CENTRE) @ CURVATURE @ (weights - CENTRE) / 2


def adapted(anchor, proximal):
    """The minimum of that loss plus the proximal term."""
    pulled = CURVATURE @ CENTRE + proximal * anchor
    return torch.linalg.solve(CURVATURE + proximal * torch.eye(2), pulled)


def test_the_implicit_gradient_of_a_quadratic_is_that_through_its_exact_minimum():
    anchor = torch.tensor([0.5, 0.25], requires_grad=True)
    (adapted(anchor, 2) - AIM).square().sum().backward()
    weights = adapted(anchor, 2).detach().requires_grad_()

    def found(iterations):
        losses = training_loss(weights), (weights - AIM).square().sum()
        return implicit_gradient(*losses, [weights], proximal=2, iterations=iterations)

    torch.testing.assert_close(found(2), anchor.grad)
    assert not torch.allclose(found(1), anchor.grad, rtol=0.01)


def test_adapting_ends_at_that_minimum():
    optimizer, weights = Proximal(Adam(), 2), torch.tensor([0.5, 0.25])
    state = optimizer.initial_state(weights)
    for _ in range(300):
        optimizer.step(weights, CURVATURE @ (weights - CENTRE), state, torch.tensor(0.05))
    torch.testing.assert_close(weights, adapted(state[0], 2), atol=1e-3, rtol=0)


def test_training_keeps_to_its_tasks_and_evaluation_adapts_to_others_and_changes_nothing():
    tasks = {
        "ranges": {"best": [-0.5, 0.5]},
        "count": 3,
        "held_out": [{"best": -0.8}, {"best": 0.8}],
    }
    config = {"adapt_steps": 80, "test_steps": 8, "collect_steps": 40, "warmup_steps": 40}
    config |= {"batch_size": 32, "lr": 0.02, "proximal": 1e-4, "policy_delay": 1}
    with open_envs(entry_point="replay_toys:Target") as envs:
        learner = learner_with(envs, "meta_td3", tasks=tasks, network={"hidden": [16]}, **config)
        collector = Collector(envs, 0)
        for _ in range(3):
            learner.iterate(collector, 0)
        trained_on = set().union(*envs.call("tasks"))
        assert 1 < len(trained_on) <= 3
        assert max(map(abs, trained_on)) <= 0.5
        assert collector.take_statistics().steps == 3 * 2 * 88

        before = learner.policy.act(0)
        episodes = play_episodes(envs, learner.policy, [0, 1], True, 5)
    assert learner.policy.act(0) == before
    returns_before = [each.return_before for each in episodes]
    assert returns_before == pytest.approx(-np.abs(before - [-0.8, 0.8]), abs=1e-6)
    assert min(each.score for each in episodes) > -0.3


def test_a_run_and_the_eval_command_give_the_return_before_and_after(capsys):
    folder = train("run", "meta_td3", "steps=64", "eval.final=true", "eval.episodes=1")
    row = rows(folder)[-1]
    assert row["eval/return"] != row["eval/return_before"]
    main(["eval", "run"])
    printed = capsys.readouterr().out
    assert f"Mean return {row['eval/return']:.6g} " in printed
    assert f"before adapting {row['eval/return_before']:.6g}\n" in printed


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("algo.tasks.ranges.mass=[2,1]", "algo.tasks.ranges.mass: .* no range"),
        ("algo.tasks.held_out=[{mas:2}]", "algo.tasks.held_out: mas is not among the ranges"),
        ("+algo.tasks.ranges.mas=[1,2]", "algo.tasks: a pendulum has no mas"),
        ("algo.tasks.ranges.mass=[0,1]", "algo.tasks: the pendulum's mass is 0"),
        ("algo.adapt_steps=13", "a multiple of algo.collect_steps"),
        ("algo.noise.ou=1", "algo.noise.ou: each task gets a plain TD3"),
    ],
)
def test_what_cannot_work_is_refused(override, message):
    with pytest.raises(ConfigError, match=message):
        train("run", "meta_td3", override)
    assert not Path("run").exists()
