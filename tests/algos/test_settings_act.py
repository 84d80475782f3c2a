"""A setting that is accepted takes effect, at a start from trained weights and at a resume."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import replay_toys
from hazard_toys import Noise
from running import ROOT, rows, train

import drillbook
from drillbook.contracts import ConfigError
from drillbook.runner.cli import main

NOISE = ["env=gym", "env.entry_point=hazard_toys:Noise", "eval.final=false"]


@pytest.mark.parametrize("algo", ["sac", "td3", "ddpg", "dqn"])
def test_a_trained_policy_acts_from_the_first_step(algo):
    own = {"dqn": ["env.kwargs.discrete=true", "algo.epsilon=0", "algo.epsilon_decay=0.9"]}
    config = [*NOISE, f"algo={algo}", *own.get(algo, []), "algo.warmup_steps=1000", "steps=64"]
    replay_toys.train("source", *config)

    def first_actions(name, *more):
        Noise.actions.clear()
        replay_toys.train(name, *config, "init_from=source", *more)
        return np.array(Noise.actions)

    # Without uniform actions, a policy that has not learned acts alike in and after the warm-up.
    learning_at_once = ["algo.warmup_steps=0", "algo.epsilon_decay=0"]
    assert (first_actions("a") == first_actions("b", *learning_at_once)).all()
    assert (first_actions("c", "algo.epsilon_start=1") != first_actions("d")).mean() > 0.7


def test_a_given_log_std_replaces_the_trained_one_and_a_recipe_s_does_not():
    def log_std(name, *more):
        folder = train(name, *NOISE, "algo.lr=1e-12", "steps=64", *more)
        return drillbook.load_policy(folder).head.log_std.item()

    assert log_std("source", "algo.network.log_std=-2") == -2
    assert log_std("kept", "init_from=source") == -2
    assert log_std("reset", "init_from=source", "algo.network.log_std=0") == pytest.approx(
        0, abs=1e-6
    )
    again = ["--config", "source/config.yaml", "init_from=reset", "hydra.run.dir=again"]
    assert main(["train", *again]) == 0
    assert drillbook.load_policy("again").head.log_std.item() == pytest.approx(0, abs=1e-6)
    Path("conf/recipe/ppo").mkdir(parents=True)
    Path("conf/recipe/ppo/gym.yaml").write_text(
        "# @package _global_\nalgo:\n  network:\n    log_std: 1\n"
    )
    tuned = ["use_recipes=true"]
    assert log_std("recipe", *tuned) == 1
    assert log_std("tuned", *tuned, "init_from=source") == -2
    with pytest.raises(ConfigError, match=r"algo\.network\.init: the first weights are those of"):
        log_std("refused", "init_from=source", "algo.network.init=unit_norm")


def test_a_given_temperature_replaces_the_trained_one():
    def temperature(name, *more):
        config = [*NOISE, "algo=sac", "algo.learn_temperature=false", "steps=64"]
        policy = drillbook.load_policy(replay_toys.train(name, *config, *more))
        return math.exp(policy.log_temperature)

    assert temperature("source", "algo.temperature=0.3") == pytest.approx(0.3)
    assert temperature("kept", "init_from=source") == pytest.approx(0.3)
    assert temperature("given", "init_from=source", "algo.temperature=1") == pytest.approx(1)


def test_an_adapted_rate_starts_again_from_the_one_that_a_resume_gives():
    folder = train("run", "algo.desired_kl=100", "algo.lr=1e-4", "steps=128")
    assert rows(folder)[-1]["train/lr"] == pytest.approx(1e-4 * 1.5**6)
    drillbook.resume(folder, ["steps=192", "algo.lr=1e-5"])
    assert rows(folder)[-1]["train/lr"] == pytest.approx(1e-5 * 1.5**3)
    drillbook.resume(folder, ["steps=256"])
    assert rows(folder)[-1]["train/lr"] == pytest.approx(1e-5 * 1.5**6)


def test_a_resume_refuses_what_could_have_no_effect_or_would_empty_the_buffer():
    walk = ["env=gym", "env.entry_point=replay_toys:Walk", "algo=dqn", "algo.her.info_keys=[price]"]
    folder = replay_toys.train("run", *walk, "algo.freeze_normalizer_after=1", "steps=64")
    for override in ("algo.her.strategy=future", "algo.smallest_std=1"):
        with pytest.raises(ConfigError, match="cannot change in a stored run"):
            drillbook.resume(folder, ["steps=128", override])


def test_the_documented_command_for_one_s_own_algorithm_trains():
    shutil.copy(ROOT / "examples/vanilla_pg.py", ".")
    documented = ["algo.name=vanilla_pg:VanillaPG", "algo.critic_weight=0.25"]
    small = ["steps=128", "algo.batch_size=128", "algo.epochs=1", "wandb.mode=disabled"]
    assert rows(drillbook.train([*documented, *small]).run_dir)[-1]["train/updates"] == 2
