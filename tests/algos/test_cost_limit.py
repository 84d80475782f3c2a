import math

import pytest
from running import assert_same_run, rows, train

import drillbook
from drillbook.algos.components.cost_limit import Controller

THROTTLE = ["env=gym", "env.entry_point=limit_toys:Throttle"]


def limit(amount):
    return f"algo.components=[{{_target_: cost_limit, limit: {amount}}}]"


def test_the_controller_by_hand():
    controller = Controller(kp=1, ki=10, kd=0.2, smoothing=0.1)
    controller.step(-0.5, elapsed=0.1)
    assert (controller.integral, controller.multiplier) == (0, 0)
    controller.step(0.5, elapsed=0.1)
    # The lagging error has come all but 1/e of the way, so the rise is 1/e in a time of 0.1.
    assert controller.multiplier == pytest.approx(math.expm1(0.5 + 0.5 + 0.2 * 10 / math.e))
    controller.step(-0.1, elapsed=0.1)  # A fall is not braked.
    assert controller.multiplier == pytest.approx(math.expm1(-0.1 + 0.4))


@pytest.mark.parametrize(
    "keys",
    [
        ["algo=ppo", "steps=9600", "algo.batch_size=320", "algo.network.log_std=-1.5"],
        ["algo=sac", "steps=5000", "algo.warmup_steps=200", "algo.network.hidden=[16]"],
    ],
)
def test_it_ends_at_the_limit_with_the_return_that_this_allows(keys):
    quiet = ["wandb.mode=disabled", "launcher.threads=1", "eval.episodes=1"]
    last = rows(drillbook.train([*keys, *THROTTLE, *quiet, limit(1.25)]).run_dir)[-1]
    assert max(last["info/cost/sum"], last["eval/info/cost/sum"]) < 1.1 * 1.25
    assert last["eval/return"] > 0.8 * 2.5


def test_the_multiplier_is_free_of_units():
    def first_row(name, reward_unit, cost_unit):
        units = f"env.kwargs={{reward_unit: {reward_unit}, cost_unit: {cost_unit}}}"
        return rows(train(name, *THROTTLE, "steps=64", units, limit(2 * cost_unit)))[0]

    plain, other = first_row("plain", 1, 1), first_row("other", 1000, 0.01)
    assert plain["train/cost_multiplier"] == pytest.approx(other["train/cost_multiplier"], 1e-4)
    assert other["train/cost_price"] == pytest.approx(1e5 * plain["train/cost_price"], 1e-4)
    assert plain["train/cost_price"] > 0
    assert plain["train/cost_mean"] == pytest.approx(plain["info/cost/sum"])


def test_a_resume_in_mid_episode_is_exact():
    keys = [*THROTTLE, limit(1), "checkpoint.every=64", "checkpoint.keep=9"]
    whole, again = train("whole", *keys), train("again", *keys)
    drillbook.resume(again, [], checkpoint=128)
    assert_same_run(whole, again)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ([*THROTTLE, "algo.components=[cost_limit]"], "limit"),
        ([*THROTTLE, limit(-1)], "limit=-1"),
        (["env=pendulum", limit(1)], "no number under 'cost'"),
        (["algo=ippo", "env=pathfinding", limit(1)], "a team's steps lack"),
    ],
)
def test_what_it_cannot_do_is_said(keys, message):
    with pytest.raises((drillbook.ConfigError, drillbook.RunError), match=message):
        train("run", *keys)
