"""Each hook of a component, in the off-policy learners."""

import dataclasses
from pathlib import Path

import configs
import numpy as np
import pytest
import torch
from running import rows
from stepping import iterate, learner_with, open_envs

import drillbook
from drillbook.algos.data.collector import Collector
from drillbook.contracts import ConfigError

SMALL = {"network": {"hidden": [8]}, "batch_size": 16, "warmup_steps": 0, "collect_steps": 24}
WALK = {"entry_point": "replay_toys:Walk"}


def learner_for(envs, algo, component, **config):
    return learner_with(envs, algo, components=[f"{__name__}:{component}"], **SMALL | config)


class PaysForSteps(drillbook.Component):
    """A Walk's observations count its steps, and so does its goal."""

    def rewards(self, transitions):
        goals = transitions["observations"].view(torch.float32)[:, 3]
        return transitions["next_observations"].view(torch.float32)[:, 5] + 10 * goals


class Probe(drillbook.Component):
    """Adds a term that pulls a parameter of its own to 1."""

    def setup(self, learner, envs):
        self.level = torch.nn.Parameter(torch.zeros(()))

    def settings(self, progress):
        return {"aim": 1.0}

    def loss(self, outputs, batch, settings):
        return {"loss": (self.level - settings["aim"]).square(), "level": self.level}


class CriticProbe(Probe):
    joins = "critic"


class Negated(drillbook.Component):
    def augment(self, batch):
        return {"rewards": -batch["rewards"]}


class OneSeed(drillbook.Component):
    def choose_start(self, index, start):
        return dataclasses.replace(start, seed=7)


def test_rewards_are_given_at_sampling_for_each_of_n_steps_under_hindsight_s_goal():
    her = {"strategy": "final", "info_keys": ["price"]}
    with open_envs(**WALK) as envs:
        learner = learner_for(
            envs, "dqn", "PaysForSteps", her=her, n_step=2, gamma=0.5, reward_scale=2.0
        )
        learner.collect(Collector(envs, 0), 0)
        stored = learner.replay.rows(learner.replay.usable_steps())["reward"]
        batch, *_ = learner.sample(20, 0)
    _, _, _, goals, _, steps = batch["observations"].view(torch.float32).T
    assert set(goals.tolist()) == {5, 100}
    expected = steps + 1 + 10 * goals + 0.5 * (steps + 2 + 10 * goals) * (steps < 4)
    assert batch["rewards"].equal(2 * expected)
    assert stored.max() < 0
    assert (learner.replay.rows(learner.replay.usable_steps())["reward"] == stored).all()


@pytest.mark.parametrize(
    ("algo", "component", "steps"),
    [("td3", "Probe", 12), ("sac", "CriticProbe", 24), ("dqn", "CriticProbe", 24)],
)
def test_a_term_joins_the_loss_that_it_names_and_its_parameter_is_trained(algo, component, steps):
    with open_envs(id="CartPole-v1" if algo == "dqn" else "Pendulum-v1") as envs:
        learner = learner_for(envs, algo, component, lr=1e-3, update_ratio=1.0, target_every=2)
        metrics = iterate(learner, envs)
    (probe,) = learner.components.values()
    assert probe.level.item() == pytest.approx(steps * 1e-3, rel=0.02)  # Adam's steps are lr long.
    assert 0 < metrics["level"] < probe.level


def test_each_minibatch_gains_the_copies_of_its_own_rows():
    with open_envs(id="Pendulum-v1") as envs:
        learner = learner_for(envs, "sac", "Negated")
        learner.collect(Collector(envs, 0), 0)
    batch, minibatches, _ = learner.sample(3, 0)
    assert minibatches.shape == (3, 32)
    for name, sign in (("rewards", -1), ("actions", 1)):
        own, copies = batch[name][minibatches].chunk(2, 1)
        assert copies.equal(sign * own)


def test_a_component_chooses_how_episodes_start():
    with open_envs(id="Pendulum-v1") as envs:
        learner = learner_for(envs, "ddpg", "OneSeed")
        iterate(learner, envs)
    first = learner.replay.usable_steps()
    seen = learner.sampler.transitions(first.only(first.times == 1), None).observations
    assert len(seen) == 2
    assert len(np.unique(seen, axis=0)) == 1


@pytest.mark.parametrize(
    ("algo", "component", "message"),
    [
        ("meta_td3", "rnd", "meta_td3 adapts a plain TD3 to each task"),
        ("dqn", f"{__name__}:Probe", 'dqn takes terms only for "critic"'),
    ],
)
def test_a_hook_that_cannot_be_honoured_is_refused(algo, component, message):
    with pytest.raises(ConfigError, match=message):
        configs.train("run", algo, f"algo.components=[{component}]")
    assert not Path("run").exists()


def test_a_resume_may_switch_a_key_s_component_on():
    folder = configs.train("run", "vds", "steps=128")
    drillbook.resume(folder, ["steps=192", "algo.weight_decay=0.1"])
    last = rows(folder)[-1]
    assert last["train/weight_decay_loss"] > 0
    assert last["train/ensemble_updates"] == 9
