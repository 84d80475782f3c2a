"""The general settings, and the parts that they are made of."""

import numpy as np
import pytest
import torch
import yaml
from running import rows, timeless_rows, weights
from stepping import iterate, learner_with, open_envs

import drillbook
from drillbook.algos.data.collector import Collector
from drillbook.algos.data.held_noise import HeldNoise, NoiseHolding
from drillbook.algos.data.reward_scaler import ReturnScale
from drillbook.algos.data.rollout import Rollout
from drillbook.algos.data.value_units import ValueUnits
from drillbook.algos.functional.returns import generalized_advantages
from drillbook.algos.networks.normalizers import Standardize
from drillbook.algos.options import HeldNoiseConfig
from drillbook.algos.ppo.learner import PPO, braked
from drillbook.contracts import Alone
from drillbook.runner.config.trees import flat

DIAL = "env.entry_point=general_toys:Dial"


def bare(folder, *overrides):
    quiet = ["wandb.mode=disabled", "launcher.threads=1", f"hydra.run.dir={folder}"]
    return drillbook.train([*quiet, *overrides]).run_dir


def config_of(folder):
    return yaml.safe_load((folder / "config.yaml").read_text())


def rollout_of(rewards, terminated):
    rollout = Rollout.allocate(len(rewards), np.zeros((1, 1)), np.zeros(1), np.zeros((1, 0)))
    rollout.rewards[:, 0], rollout.terminated[:, 0] = rewards, terminated
    return rollout


@pytest.mark.parametrize(
    ("algo", "steps"), [("ppo", 4096), ("trpo", 4096), ("a2c", 1024), ("sac", 1100), ("td3", 1100)]
)
def test_other_units_give_the_same_learning(algo, steps):
    common = [f"algo={algo}", f"steps={steps}", DIAL, "env.kwargs.length=8", "compile=false"]
    plain = rows(bare("plain", *common))[-1]
    for unit, offset, reward_unit in ((1000, 5000, 1e-6), (0.001, 0.005, 1e6)):
        units = f"env.kwargs={{unit:{unit},offset:{offset},reward_unit:{reward_unit}}}"
        other = rows(bare(f"other{unit}", *common, units))[-1]
        assert other["eval/return"] / reward_unit == pytest.approx(plain["eval/return"], rel=0.02)


def test_a_feature_is_standardised_whatever_its_size_and_a_constant_is_dropped():
    layer, samples = Standardize((3,)), torch.tensor([[1e-9, 1e9, 0.1], [3e-9, 3e9, 0.1]])
    layer.update(samples, Alone(), smallest_std=None)
    assert layer(samples).flatten().tolist() == pytest.approx([-1, -1, 0, 1, 1, 0], abs=1e-6)


def test_rewards_in_the_critics_units_give_the_same_advantages():
    rng = np.random.default_rng(0)
    rollout = rollout_of(rng.normal(50, 9, 40), rng.random(40) < 0.2)
    units, values = ValueUnits(0.9, Alone()), rng.normal(size=(41, 1))
    rewards = units.rewards(rollout)

    def advantages(rewards, values):
        ends = rollout.terminated, rollout.truncated
        return generalized_advantages(rewards, values[:-1], values[1:], *ends, 0.9, 0.8)

    raw = advantages(rollout.rewards, units.mean + units.std * values)
    assert units.std > 10
    assert advantages(rewards, values) * units.std == pytest.approx(raw)


def test_a_return_means_the_same_after_the_units_have_moved():
    units, returns = ValueUnits(0.5, Alone()), np.array([3.0, 5.0])
    units.rewards(rollout_of([1, 3], [True, True]))
    assert (units.mean, units.std) == (2, 1)
    factor, shift = units.move(returns, updates=1e9)
    assert (units.mean, units.std) == (6, 1)
    assert factor * returns + shift == pytest.approx([-1, 1])


@pytest.mark.parametrize(("rewards", "size"), [([0, 0], 1), ([2, 3], 1), ([0] * 99 + [50], 10)])
def test_the_scale_of_returns_by_hand(rewards, size):
    # The running returns of [2, 3] are 2 and 4. One of 50 in a hundred has a deviation of 4.97.
    scale = ReturnScale(1, gamma=0.5)
    scale.follow(rollout_of(rewards, False), Alone())
    assert scale.size == pytest.approx(size)


def test_held_noise_lasts_and_keeps_its_distribution():
    with open_envs(id="Pendulum-v1") as envs:
        policy = HeldNoise(learner_with(envs, "ppo").policy, share=1)
    fresh, held, coins = policy.draw_noise(np.random.default_rng(0), 200_000)[..., 0].T
    assert np.mean(fresh[1:] == fresh[:-1]) == 0
    assert np.mean(held[1:] == held[:-1]) > 0.9
    assert (held.mean(), held.std(), coins.mean()) == pytest.approx((0, 1, 0.5), abs=0.05)


@pytest.mark.parametrize(("env", "share"), [("Pendulum-v1", 0.8), ("CartPole-v1", 0.2)])
def test_choices_may_be_held_less_than_amounts(env, share):
    holding = NoiseHolding(HeldNoiseConfig(share=0.8, discrete_factor=0.25))
    with open_envs(id=env) as envs:
        assert holding.applied_to(learner_with(envs, "ppo").policy).share == share


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_a_reward_that_takes_persistence_is_found(algo):
    common = [f"algo={algo}", "env.entry_point=general_toys:Corridor", "steps=12288"]
    assert rows(bare("held", *common))[-1]["eval/return"] == 1
    plain = rows(bare("plain", *common, "algo.held_noise.share=0", "steps=2048"))
    assert plain[-1]["episode/return"] == 0


def test_the_brake_by_hand():
    assert [braked(0.5, kl, 0.04) for kl in (0.08, 40, 0.01)] == pytest.approx([0.25, 0.15, 0.575])
    assert braked(0.95, 0.01, 0.04) == 1


def test_a_rate_that_is_far_too_high_does_not_undo_the_learning():
    common = [DIAL, "steps=12288", "algo.batch_size=512", "algo.lr=0.03", "algo.schedule=constant"]
    logged = rows(bare("braked", *common))
    assert np.median([row["train/approx_kl"] for row in logged]) < 0.05
    assert np.median([row["train/lr"] for row in logged]) < 0.015
    assert logged[-1]["eval/return"] > -0.03


def test_a_loss_that_has_no_kl_of_its_own_is_braked_too():
    class Unclipped(PPO):
        def loss(self, outputs, batch, settings):
            log_probs = self.policy.head.log_prob(outputs["distribution"], batch["actions"])
            return {"loss": -log_probs * batch["advantages"]}

    with open_envs(entry_point="general_toys:Dial") as envs:
        plain = learner_with(envs, "ppo", batch_size=64, minibatch_size=32, lr=0.1, max_kl=0.01)
        learner = Unclipped(plain.config, plain.context)
        assert iterate(learner, envs)["updates"] == 2
    assert learner.brake < 1


def test_a_subclass_may_also_collect_without_the_held_noise():
    with open_envs(entry_point="general_toys:Dial") as envs:
        policy, collector = learner_with(envs, "ppo").policy, Collector(envs, 0)
        collector.collect(HeldNoise(policy, share=1), 8)
        actions = collector.collect(policy, 8).actions
    assert len(np.unique(actions)) == 16


@pytest.mark.parametrize(("penalty", "is_freed"), [(0.0, False), (0.01, True)])
def test_a_saturated_actor_is_pulled_back(penalty, is_freed):
    keys = {"warmup_steps": 50, "batch_size": 32, "lr": 0.01, "network": {"hidden": [16]}}
    with open_envs(entry_point="general_toys:Dial") as envs:
        learner = learner_with(envs, "ddpg", saturation_penalty=penalty, **keys)
        learner.policy.pi[-2].bias.data.fill_(12)
        metrics = iterate(learner, envs, times=8)
    assert (metrics["saturated_actions"] < 0.1) == is_freed


@pytest.mark.parametrize(("truncates", "last"), [(False, 1), (True, 7)])
def test_q_is_logged_beside_the_return_that_came(truncates, last):
    keys = {"warmup_steps": 0, "collect_steps": 6, "gamma": 0.5, "reward_scale": 2.0}
    with open_envs(entry_point="toys:Counting", kwargs={"truncates": truncates}) as envs:
        learner, collector = learner_with(envs, "dqn", **keys), Collector(envs, 0)
        learner.iterate(collector, 0.0)
        learner.q_values = lambda features, actions: torch.full((1, len(actions)), 14.0)
        metrics = learner.collect(collector, 0.0)
    assert metrics["start_q"] == 7
    assert metrics["start_return"] == pytest.approx(1 + 0.5 + 0.25 * last)


@pytest.mark.parametrize(("algo", "steps"), [("ppo", 6144), ("sac", 1200)])
def test_a_resume_is_exact(algo, steps):
    common = [f"algo={algo}", DIAL, "env.kwargs.length=7", f"steps={steps}", "eval.final=false"]
    whole = bare("whole", *common, f"checkpoint.every={1100 if algo == 'sac' else 2048}")
    expected = timeless_rows(whole), weights(whole)
    drillbook.resume(whole, checkpoint=1100 if algo == "sac" else 2048)
    assert timeless_rows(whole) == expected[0]
    assert weights(whole).equal(expected[1])


def test_the_settings_follow_the_spaces_and_give_way_to_the_runs_keys():
    short = ["algo=sac", DIAL, "steps=50", "eval.final=false"]
    small, large = config_of(bare("a", *short)), config_of(bare("b", *short, "env.kwargs.size=20"))
    assert [each["algo"]["network"]["hidden"][0] for each in (small, large)] == [64, 128]
    assert small["algo"]["normalize_rewards"]
    assert small["num_envs"] > 1
    own = ["env.kwargs.size=20", "algo.network.hidden=[8]", "algo.reward_scale=0.1"]
    typed = config_of(bare("c", *short, *own, "eval.on_training_env=true"))
    assert typed["algo"]["network"]["hidden"] == [8]
    assert not typed["algo"]["normalize_rewards"]
    assert typed["num_envs"] == 1


@pytest.mark.parametrize(
    ("algo", "typed", "key", "value"),
    [
        ("dqn", "target_every=500", "tau", 1),
        ("dqn", "target_every=1", "tau", 0.05),
        ("td3", "noise.ou=0.2", "held_noise.share", 0),
        ("acktr", "max_kl=0.05", "kl_limit", None),
        ("ppo", "network.log_std=0", "early_std", 0),
    ],
)
def test_a_typed_key_keeps_its_meaning(algo, typed, key, value):
    env = [DIAL, f"env.kwargs.discrete={algo == 'dqn'}", "num_envs=2", "algo.batch_size=64"]
    run = bare("run", f"algo={algo}", *env, f"algo.{typed}", "steps=1", "eval.final=false")
    assert flat(config_of(run))[f"algo.{key}"] == value


@pytest.mark.parametrize(
    ("wanted", "is_general", "memory"),
    [("true", False, "gru"), ("only", False, "gru"), ("general", True, "none")],
)
def test_a_recipe_that_stands_alone_gets_no_general_settings(wanted, is_general, memory):
    short = ["env=cartpole_no_velocity", "steps=1", "eval.final=false", "algo.epochs=1"]
    algo = config_of(bare("run", *short, f"use_recipes={wanted}"))["algo"]
    assert (algo["normalize_values"], algo["network"]["memory"]) == (is_general, memory)
