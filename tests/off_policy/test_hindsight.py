import numpy as np
import pytest
import replay_toys
from stepping import make_learner, open_envs

from drillbook.algos.data.collector import Collector
from drillbook.algos.data.config import HindsightConfig
from drillbook.contracts import ConfigError, RunError


def relabelled(env="Walk", strategy="future", n_step=1, info_keys=("price",), **kwargs):
    """2,000 samples after two episodes and a half in each env, and which have a new goal."""
    her = HindsightConfig(strategy=strategy, info_keys=list(info_keys))
    steps = 2 * (2 * kwargs.get("length", 5) + 2)
    with open_envs(entry_point=f"replay_toys:{env}", kwargs=kwargs) as envs:
        learner = make_learner(envs, "dqn", her=her, collect_steps=steps, gamma=0.5, n_step=n_step)
        learner.collect(Collector(envs, 0), 0)
        rng = np.random.default_rng(0)
        drawn = learner.sampler.transitions(learner.replay.draw(2000, rng), rng)
    assert (drawn.observations["desired_goal"] == drawn.next_observations["desired_goal"]).all()
    return drawn, drawn.observations["desired_goal"][:, 1] != 100


def counts(drawn):
    """The step that each sample begins from, and that of its goal."""
    return drawn.observations["observation"][:, 1], drawn.observations["desired_goal"][:, 1]


@pytest.mark.parametrize(
    ("strategy", "allowed"),
    [
        ("future", lambda step, goal: goal > step),
        ("final", lambda step, goal: goal == 5),
        ("episode", lambda step, goal: True),
    ],
)
def test_a_strategy_takes_just_its_goals_from_the_same_episode(strategy, allowed):
    drawn, new = relabelled(strategy=strategy)
    assert new.mean() == pytest.approx(4 / 5, abs=0.03)
    names = drawn.observations["observation"][:, 0]
    assert (drawn.observations["desired_goal"][new, 0] == names[new]).all()
    assert len(set(names)) == 4  # The two unfinished episodes wait.
    steps, goals = counts(drawn)
    pairs = {(step, goal) for step in range(5) for goal in range(1, 6) if allowed(step, goal)}
    assert set(zip(steps[new], goals[new], strict=True)) == pairs


def test_none_keeps_every_goal():
    assert not relabelled(strategy="none")[1].any()


def reward(step, goal):
    return -np.where(goal > step, goal - step, 2 * (step - goal)) * (step + 10)


def test_the_env_recomputes_an_asymmetric_reward_that_depends_on_info():
    drawn, _ = relabelled(strategy="episode")
    steps, goals = counts(drawn)
    assert (drawn.rewards == reward(steps + 1, goals)).all()


@pytest.mark.parametrize("env", ["EndingWalk", "UnbatchedEndingWalk"])
@pytest.mark.parametrize("falls", [False, True])
def test_the_terminal_flag_follows_the_new_goal_and_a_fall_stays_one(env, falls):
    drawn, _ = relabelled(env, falls=falls)
    steps, goals = counts(drawn)
    assert ((drawn.discounts == 0) == ((steps + 1 == goals) | (falls & (steps == 4)))).all()


def test_an_end_at_the_old_goal_is_no_end_at_a_new_one():
    drawn, new = relabelled("EndingWalk", "episode", length=100)
    steps, goals = counts(drawn)
    assert (new & (steps == 99) & (goals < 100)).any()
    assert ((drawn.discounts == 0) == (steps + 1 == goals)).all()


def test_several_steps_are_judged_by_one_goal_and_stop_at_it():
    drawn, _ = relabelled("EndingWalk", n_step=3)
    steps, goals = counts(drawn)
    ends = np.minimum(steps + 3, np.minimum(goals, 5))
    terms = [0.5**k * reward(steps + k + 1, goals) * (steps + k < ends) for k in range(3)]
    assert drawn.rewards == pytest.approx(sum(terms))
    assert drawn.discounts == pytest.approx(0.5 ** (ends - steps) * (ends != goals))
    assert (drawn.next_observations["observation"][:, 1] == ends).all()


def test_learning_waits_until_an_episode_is_complete():
    her = HindsightConfig(strategy="future", info_keys=["price"])
    with open_envs(entry_point="replay_toys:Walk") as envs:
        learner = make_learner(envs, "dqn", her=her, collect_steps=4, warmup_steps=0)
        collector = Collector(envs, 0)
        assert [learner.iterate(collector, 0)["updates"] for _ in range(4)] == [0, 0, 1, 2]


def test_a_wrapper_that_changes_rewards_is_noticed():
    her = HindsightConfig(strategy="future")
    clip = {"_target_": "gymnasium.wrappers.ClipReward", "min_reward": -0.5}
    with open_envs(entry_point="drillbook.envs.tasks.bit_flip:BitFlip", wrappers=[clip]) as envs:
        learner = make_learner(envs, "dqn", her=her)
        with pytest.raises(RunError, match=r"paid -0\.5 .* its compute_reward gives -1"):
            learner.collect(Collector(envs, 0), 0)


def test_an_env_that_does_not_fit_is_told_why():
    with pytest.raises(RunError, match="a reward for each: reduce with axis=-1"):
        relabelled("UnbatchedRewardWalk")
    with pytest.raises(ValueError, match=r"algo\.her\.info_keys=\[\]"):
        relabelled(info_keys=())


@pytest.mark.parametrize(("weight", "share"), [(1, 1 / 5), (0.25, 1 / 17)])
def test_steps_that_have_their_episode_s_last_goal_are_drawn_by_their_weight(weight, share):
    her = HindsightConfig(strategy="future", info_keys=["price"], idle_weight=weight)
    with open_envs(entry_point="replay_toys:Walk") as envs:
        learner = make_learner(envs, "dqn", her=her, collect_steps=24)
        learner.collect(Collector(envs, 0), 0)
        *_, at = learner.sample(200, 0)
    # Of an episode's five steps, only the last one has.
    is_last = learner.replay.observations(at)["achieved_goal"][:, 1] == 5
    assert is_last.mean() == pytest.approx(share, rel=0.1)


def test_a_batched_env_without_compute_reward_is_refused_before_the_run():
    env = ["env=gym", "env.entry_point=replay_toys:opaque_walks", "env.batched=true"]
    with pytest.raises(ConfigError, match="each env's method compute_reward"):
        replay_toys.train("run", "algo=her_dqn", *env)
