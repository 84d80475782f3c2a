"""Mistakes that only the env can show, and sizes past all use, fail before anything is written."""

from pathlib import Path

import pytest
import replay_toys
from hazard_toys import Noise
from running import episodes, train

from drillbook.contracts import ConfigError

HER = ["algo=her_dqn", "env=bitflip"]
LESSONS = "curriculum.lessons=[{level:3}]"
META = ["algo=meta_td3", "+algo.tasks.ranges.mass=[1,2]", "algo.adapt_steps=64"]


def toy(name):
    return ["env=gym", f"env.entry_point=hazard_toys:{name}"]


@pytest.mark.parametrize(
    ("run", "overrides", "message"),
    [
        (replay_toys.train, [*HER, "env.wrappers=[ScaleReward]"], "ScaleReward changes the env's"),
        (replay_toys.train, [*HER, "env.wrappers=[FallPenalty]"], "FallPenalty changes the env's"),
        (replay_toys.train, [*HER, "env.wrappers=[hazard_toys:Bonus]"], "two different rewards"),
        (train, [*toy("Old"), LESSONS], r"curriculum.lessons.0: Old .* takes no options"),
        (replay_toys.train, [*toy("Old"), *META, "algo.replay.size=1e6"], "algo.tasks: Old is"),
        (train, [*toy("Picky"), "curriculum.lessons=[{level:1},{levle:2}]"], r"\.1: .*KeyError"),
        (train, [*toy("Picky"), LESSONS], "curriculum.score: .* no is_success"),
        (train, [*toy("Noise"), "env.per_env.discrete=[0,0,0,1]"], "env.per_env: env 3 "),
        (train, ["algo.network.hidden=[1e7]"], "algo.network.hidden"),
        (train, [f"algo.network.hidden={[16000] * 3}"], "512,000,000 weights"),
        (train, ["algo.network.memory_size=1e6"], "algo.network.memory_size"),
        (train, ["algo.network.second_value=[1e7]"], "algo.network.second_value"),
        (train, ["algo.epochs=1e9"], "algo.epochs"),
        (train, ["env.wrappers=[{_target_:FrameStack,frames:1e9}]"], "FrameStack: frames"),
        (replay_toys.train, ["algo=dqn", "algo.network.hidden=[1e7]"], "algo.network.hidden"),
        (replay_toys.train, ["algo=dqn", "algo.batch_size=1e11"], "algo.batch_size"),
        (replay_toys.train, ["algo=dqn", "algo.n_step=1e9"], "algo.n_step"),
        (replay_toys.train, ["algo=td3", "algo.critics=1e7"], "algo.critics"),
        (train, ["algo=ippo", "env=pathfinding", "env.kwargs.size=1e6"], "size is"),
    ],
)
def test_it_is_refused_in_one_line(run, overrides, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        run("run", *overrides)
    assert "\n" not in str(refusal.value)
    assert not Path("run").exists()


def test_the_memory_for_overtime_is_counted_for_each_env():
    config = ["algo=reinforce", "num_envs=50000", "algo.batch_size=50000", "algo.max_overtime=1e6"]
    with pytest.raises(ConfigError, match=r"algo\.max_overtime: the buffer would take 4,000\.0 GB"):
        train("run", *config)


def test_hindsight_takes_a_wrapper_that_also_changes_compute_reward():
    assert episodes(replay_toys.train("run", *HER, "env.wrappers=[hazard_toys:HonestBonus]"))


def test_an_old_env_that_takes_options_gets_them():
    folder = train("run", *toy("OldWithOptions"), LESSONS, "curriculum.score=return")
    assert set(episodes(folder)) == {(3.0, 1)}


def test_all_checks_share_one_env():
    Noise.made = 0
    train("run", *toy("Picky"), LESSONS, "curriculum.score=return", "eval.final=false")
    assert Noise.made == 4 + 1
