import numpy as np
import pytest
import torch
from configs import CONFIGS, SAVE_ALL, middle, train
from running import assert_same_run, rows, weights
from stepping import iterate, learner_with, open_envs

import drillbook

RND = "algo.components=[rnd]"


def steps_to(observations, envs=None):
    envs = torch.zeros(len(observations), dtype=int) if envs is None else envs
    rewards = torch.ones(len(observations))
    return {"next_observations": observations, "rewards": rewards, "envs": envs}


def new_rnd(**arguments):
    with open_envs(id="Pendulum-v1") as envs:
        learner = learner_with(envs, "sac", components=[{"_target_": "rnd", **arguments}])
    return learner.components["rnd"]


def test_the_bonus_is_the_error_over_the_deviation_of_each_env_s_discounted_sum():
    rnd, envs = new_rnd(weight=3.0, gamma=0.5, lr=1e-12), torch.tensor([0, 1] * 500)
    steps = steps_to(5 + 2 * torch.randn(1000, 3), envs)
    assert rnd.rewards(steps).equal(steps["rewards"])
    rnd.update(steps, 0)
    seen = steps["next_observations"]
    standardised = ((seen - seen.mean(0)) / seen.std(0)).clamp(-5, 5)
    errors = (rnd.predictor(standardised) - rnd.target(standardised)).square().mean(1).detach()
    sums = [np.convolve(errors[envs == env], 0.5 ** np.arange(500))[:500] for env in (0, 1)]
    assert rnd.rewards(steps).numpy() == pytest.approx(1 + 3 * errors / np.std(sums), rel=0.01)


def test_what_has_been_seen_often_earns_less_than_what_is_new():
    rnd = new_rnd(lr=0.01)
    familiar, new = (torch.rand(256, 3) + torch.tensor([x, 0, 0]) for x in (0.0, 1.0))
    target = [each.clone() for each in rnd.target.parameters()]
    for _ in range(60):
        rnd.update(steps_to(familiar), 0)
    bonuses = [rnd.rewards(steps_to(each)).mean() - 1 for each in (familiar, new)]
    assert 0 < 5 * bonuses[0] < bonuses[1]
    assert all(map(torch.equal, target, rnd.target.parameters()))


@pytest.mark.parametrize("algo", [each for each in CONFIGS if each != "meta_td3"])
def test_every_learner_learns_from_it_and_resumes_exactly(algo):
    folder = train("run", algo, RND, *SAVE_ALL)
    assert rows(folder)[-1]["train/rnd_bonus"] > 0
    unpaid = train("unpaid", algo, "algo.components=[{_target_:rnd,weight:0}]")
    assert not weights(folder).equal(weights(unpaid))
    drillbook.resume(folder, checkpoint=middle(folder))
    assert_same_run(folder, folder / "superseded" / "1")


def test_it_reads_images():
    config = {"network": {"encoder": "cnn_tiny"}, "warmup_steps": 0, "collect_steps": 8}
    with open_envs(entry_point="toys:BrightSide") as envs:
        learner = learner_with(envs, "dqn", components=["rnd"], batch_size=4, **config)
        assert iterate(learner, envs)["rnd_bonus"] > 0


def test_two_ranks_learn_what_one_does():
    whole = [RND, "num_envs=3", "steps=288", "algo.batch_size=96", "algo.minibatch_size=null"]
    one, two = (train(f"run{n}", "ppo", *whole, f"launcher.num_cpu={n}") for n in (1, 2))
    assert rows(two)[-1]["train/rnd_bonus"] == pytest.approx(rows(one)[-1]["train/rnd_bonus"], 1e-3)
    assert weights(two) == pytest.approx(weights(one), abs=1e-4)


def test_a_run_on_two_ranks_resumes_exactly():
    folder = train("run", "sac", RND, *SAVE_ALL, "launcher.num_cpu=2")
    drillbook.resume(folder, checkpoint=middle(folder))
    assert_same_run(folder, folder / "superseded" / "1")
