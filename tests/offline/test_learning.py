import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from logs import QUIET, TINY, Steps, run, save_random_log
from running import assert_same_run, command, info, rows, weights

import drillbook
from drillbook.algos.data.dataset import split
from drillbook.algos.data.dataset_checks import as_dataset, check_numbers
from drillbook.algos.functional.offline import advantage_weights, expectile_loss
from drillbook.algos.offline.source import transitions
from drillbook.contracts import ConfigError, Spaces
from drillbook.runner.cli import main

LOG = "data.path=log.npz"
LINE = ["env.entry_point=logs:Line", "eval.episodes=3"]
QUICK = ["algo.batch_size=64", "algo.network.hidden=[16]", "algo.lr=0.02", "compile=false"]


def counting(lengths, terminated=None):
    """Observations count all rows, and actions and rewards all steps."""
    steps = np.arange(sum(lengths), dtype=float)
    arrays = {"observations": np.arange(len(steps) + len(lengths)), "actions": steps}
    arrays |= {"rewards": steps, "lengths": np.array(lengths)}
    arrays["terminated"] = np.array(terminated or [False] * len(lengths))
    check_numbers(arrays)
    return as_dataset(arrays, Spaces(Box(0, 999, ()), Box(0, 999, ())))


def test_transitions_stop_at_their_episodes_end_and_bootstrap_unless_it_terminated():
    drawn = transitions(counting([3, 2], [False, True]), np.arange(5), gamma=0.5, n_step=2)
    assert drawn.observations.tolist() == [0, 1, 2, 4, 5]
    assert drawn.next_observations.tolist() == [2, 3, 3, 6, 6]
    assert drawn.rewards.tolist() == [0.5, 2, 2, 5, 4]
    assert drawn.discounts.tolist() == [0.25, 0.25, 0.5, 0, 0]


def test_a_part_that_cuts_an_episode_does_not_terminate_it():
    part = counting([3, 2], [True, True]).between(1, 4)
    for each in (part, part.compact()):
        drawn = transitions(each, np.arange(3), gamma=1, n_step=1)
        assert (drawn.next_observations.tolist(), drawn.actions.tolist()) == ([2, 3, 5], [1, 2, 3])
        assert (drawn.discounts.tolist(), each.returns().tolist()) == ([1, 0, 1], [3, 3])


@pytest.mark.parametrize(("lengths", "held"), [([2] * 20, [2, 2]), ([25, 15], [4])])
def test_no_step_is_both_learned_from_and_held_out(lengths, held):
    learned, held_out = split(counting(lengths), holdout=0.1, best_share=1)
    assert held_out.lengths.tolist() == held
    assert sorted([*learned.all_rewards(), *held_out.all_rewards()]) == list(range(40))


def test_the_best_share_goes_by_returns():
    learned, held_out = split(counting([4, 1, 1, 1]), holdout=0, best_share=0.5)
    assert (learned.returns().tolist(), held_out) == ([6, 6], None)


def test_iqls_mathematics_by_hand():
    assert expectile_loss(torch.tensor([2.0, -1.0]), 0.7) == pytest.approx((0.7 * 4 + 0.3) / 2)
    found = advantage_weights(torch.tensor([-700.0, 100.0]), beta=5, most=2)
    assert found.tolist() == pytest.approx([math.exp(-7), 2])


@pytest.mark.parametrize("algo", ["td3_bc", "iql"])
def test_a_log_of_random_moves_teaches_the_way_home_in_any_units(algo):
    save_random_log("log.npz", episodes=100)
    folder = run("run", f"algo={algo}", LOG, *QUICK, *LINE, "algo.gamma=0.5", "steps=300")
    assert info(folder)["data"]["mean_return"] < -800 < -250 < rows(folder)[-1]["eval/return"]


def test_iql_takes_choices():
    save_random_log("log.npz", Steps, episodes=100)
    policy = drillbook.load_policy(run("run", "algo=iql", LOG, *QUICK, "algo.gamma=0", "steps=200"))
    assert [policy.act(np.float32([x])) for x in (300, 500, 700)] == [1, 0, -1]


def test_the_units_of_a_log_play_no_part():
    save_random_log("log.npz")
    log = dict(np.load("log.npz"))
    factors = {"observations": 2**-10, "actions": 8, "rewards": 2**12, "lengths": 1}
    np.savez("other.npz", **{name: each * factors[name] for name, each in log.items()})
    one = drillbook.load_policy(run("one", "algo=iql", LOG, *TINY))
    other = drillbook.load_policy(run("other", "algo=iql", "data.path=other.npz", *TINY))
    seen = np.float32([420])
    assert other.act(seen / 2**10) == pytest.approx(8 * one.act(seen), rel=1e-4)


def test_a_recorded_script_is_cloned_from_any_format_and_exported():
    onnxruntime = pytest.importorskip("onnxruntime")
    run("rule", "algo=scripted", "algo.policy=logs:homewards", *LINE)
    for name in ("log.npz", "log.csv", "log.parquet"):
        assert main(["record", "rule", "--out", name, "--episodes", "40", "--noise", "0.05"]) == 0
        run(f"{name}_run", "algo=bc", f"data.path={name}", *TINY, *LINE)
        assert weights(f"{name}_run").equal(weights("log.npz_run"))
    log = np.load("log.npz")
    errors = log["actions"] - (500 - log["observations"].reshape(40, 6, 1)[:, :5].reshape(-1, 1))
    assert errors.std() == pytest.approx(0.05 * 200, rel=0.2)

    folder = run("clone", "algo=bc", "data.path=log.csv", *QUICK, "steps=200")
    assert "eval/return" not in rows(folder)[-1]
    assert main(["export", "clone"]) == 0
    model = onnxruntime.InferenceSession("clone/policy.onnx")
    (actions,) = model.run(None, {"observation": np.float32([[450], [580]])})
    assert actions.ravel() == pytest.approx([50, -80], abs=12)
    assert (main(["eval", "clone"]), main(["eval", "clone", LINE[0]])) == (2, 0)


def test_held_out_episodes_show_overfitting():
    rng = np.random.default_rng(0)
    seen, done = rng.normal(size=(20, 3, 8)), rng.normal(size=(20, 2, 1))
    np.savez("log.npz", observations=seen, actions=done)
    last = rows(run("run", "algo=bc", LOG, *QUICK, "steps=300"))[-1]
    assert last["train/held_out/actor_loss"] > 10 * last["train/actor_loss"]


@pytest.mark.parametrize("algo", ["bc", "td3_bc", "iql"])
def test_a_resume_is_exact_and_follows_a_moved_file(algo):
    save_random_log("log.npz")
    whole = run("whole", f"algo={algo}", LOG, *TINY, "checkpoint.every=4")
    shutil.copytree(whole, "again")
    Path("log.npz").rename("moved.npz")
    assert main(["resume", "again", "data.path=moved.npz", "--checkpoint", "4"]) == 0
    assert_same_run(whole, "again")


def test_a_resume_on_changed_data_is_refused_and_changes_nothing(capsys):
    save_random_log("log.npz")
    before = info(run("run", "algo=bc", LOG, *TINY))
    save_random_log("log.npz", episodes=41)
    assert main(["resume", "run", "steps=16"]) == 2
    assert "holds other data than this run has learned from" in capsys.readouterr().err
    assert info("run") == before


def test_two_ranks_share_the_data_and_one_goes_on_from_them():
    save_random_log("log.npz")
    given = ["algo=iql", LOG, *TINY, *QUIET, "launcher.num_cpu=2", "hydra.run.dir=run"]
    result = command("train", *given)
    assert result.returncode == 0, result.stderr
    drillbook.resume("run", ["launcher.num_cpu=1", "steps=16"])
    assert [(row["steps"], row["train/updates"]) for row in rows("run")][-2:] == [
        (12, 12),
        (16, 16),
    ]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algo=bc"], "data.path: bc learns from a log"),
        (["algo=ppo", LOG], "env: ppo needs one to play on"),
        (["algo=ppo", LOG, *LINE], "data.path: ppo would not learn from it"),
        (["algo=td3_bc", LOG], "td3_bc takes continuous actions"),
        (["algo=bc", LOG, "eval.every=100"], "eval.every: it needs an env"),
        (["algo=bc", LOG, "env=cartpole"], r"observations of shape \(1,\), and the env has \(4,\)"),
    ],
)
def test_what_cannot_work_is_refused_before_the_start(overrides, message):
    save_random_log("log.npz", Steps, episodes=2)
    with pytest.raises(ConfigError, match=message):
        run("run", *overrides)
    assert not Path("run").exists()


_REPLAY = ["algo.collect_steps=10", "algo.warmup_steps=10", "algo.update_ratio=0.2", "steps=30"]
ONLINE = {
    "td3": [*_REPLAY, "algo.normalize_rewards=true"],
    "sac": _REPLAY,
    "dqn": _REPLAY,
    "ppo": ["algo.batch_size=10", "algo.minibatch_size=10", "algo.epochs=1", "steps=10"],
    "iql": ["algo.iteration_updates=2", "steps=2"],
}


@pytest.mark.parametrize("algo", ONLINE)
def test_another_learner_starts_with_the_offline_policy_and_its_data(algo, capsys):
    env = ["env.entry_point=logs:Steps", LINE[1]] if algo == "dqn" else LINE
    # Without an env, the policy knows only half of the range of the actions.
    save_random_log("log.npz", **{"env": Steps} if algo == "dqn" else {"scale": 0.5})
    run("offline", "algo=bc", LOG, *TINY, "algo.lr=0.05")
    capsys.readouterr()
    main(["eval", "offline", *env, "--json"])
    before = json.loads(capsys.readouterr().out)["mean_return"]
    online = run("online", f"algo={algo}", "init_from=offline", *env, *ONLINE[algo])
    assert rows(online)[0]["eval/return"] == pytest.approx(before, rel=0.01)
    assert info(online)["data"]["sha256"] == info("offline")["data"]["sha256"]


def test_an_online_learner_values_what_only_the_log_has_paid_and_resumes_exactly():
    seen = np.full((20, 2, 1), -5000.0)
    paid = {"rewards": np.full((20, 1), 900.0), "terminated": np.ones(20)}
    np.savez("log.npz", observations=seen, actions=np.zeros((20, 1, 1)), **paid)
    given = ["algo=td3", LOG, *LINE, *QUICK, *_REPLAY, "algo.normalize_observations=true"]
    given += ["algo.gamma=0", "algo.update_ratio=6", "algo.lr=0.1", "checkpoint.every=10"]
    policy = drillbook.load_policy(run("whole", *given))
    value = policy.values(policy.input(torch.tensor([[-5000.0]])), torch.zeros(1, 1))
    assert value.mean().item() == pytest.approx(900, rel=0.3)
    shutil.copytree("whole", "again")
    assert main(["resume", "again", "--checkpoint", "20"]) == 0
    assert_same_run("whole", "again")
