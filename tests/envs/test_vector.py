import envpool
import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stepping import make_learner, open_envs, roll_out

from drillbook.algos.data.collector import Collector
from drillbook.contracts import ConfigError, EpisodeStart, RunError
from drillbook.envs import action_log
from drillbook.envs.tasks.cartpole import CartPoles
from drillbook.envs.tasks.half_cheetah import HalfCheetahs
from drillbook.envs.tasks.hopper import Hoppers
from drillbook.envs.tasks.pendulum import Pendulums
from drillbook.runner.config.folders import BUILT_IN_FOLDER
from drillbook.runner.config.yaml_files import read_yaml


def read_preset(name):
    preset = read_yaml(BUILT_IN_FOLDER / "env" / f"{name}.yaml")
    return {key: value for key, value in preset.items() if key != "defaults"}


PRESETS = {
    path.stem: preset
    for path in sorted((BUILT_IN_FOLDER / "env").glob("*.yaml"))
    if path.stem != "none" and {"id", "entry_point"} & (preset := read_preset(path.stem)).keys()
}
TEAMS = [PRESETS[name] for name in ("pathfinding", "simple_spread", "simple_spread_arrays")]
WRAPPED = {
    "id": "Pendulum-v1",
    "wrappers": [{"_target_": "gymnasium.wrappers.FrameStackObservation", "stack_size": 3}],
}


def transitions(rollout, slot):
    """One env's real transitions, each with its true next observation."""
    return [
        (
            rollout.observations[t, slot].tolist(),
            rollout.rewards[t, slot],
            rollout.final_observations.get((t, slot), rollout.observations[t + 1, slot]).tolist(),
            rollout.terminated[t, slot],
        )
        for t in np.flatnonzero(rollout.valid[:, slot])
    ]


@pytest.mark.parametrize("env", [*PRESETS.values(), WRAPPED], ids=[*PRESETS, "wrapped"])
def test_every_preset_is_restored_exactly_in_mid_episode(env):
    with open_envs(**env) as envs:
        policy = make_learner(envs, "ippo" if env in TEAMS else "ppo").policy
        collector = Collector(envs, 0)
        collector.collect(policy, 130)
        states = collector.env_states()
        collector.take_statistics()
        expected = collector.collect(policy, 130)
    with open_envs(**env) as envs:
        restored = Collector(envs, 0)
        assert restored.load_env_states(states) == []
        found = restored.collect(policy, 130)
    assert np.array_equal(found.observations, expected.observations)
    assert np.array_equal(found.rewards, expected.rewards)
    assert restored.take_statistics().episodes == collector.take_statistics().episodes


def test_state_that_an_env_carries_between_episodes_is_restored():
    with open_envs(entry_point="toys:Keeping") as envs:
        collector = Collector(envs, 0)
        collector.collect(make_learner(envs).policy, 7)
        states = collector.env_states()
    with open_envs(entry_point="toys:Keeping") as envs:
        restored = Collector(envs, 0)
        restored.load_env_states(states)
        assert restored.collect(make_learner(envs).policy, 2).rewards[:, 0].tolist() == [8, 9]


def open_action_log():
    actions = np.zeros(2, int)
    return action_log.ActionLog(actions, np.zeros(2), np.zeros((2, 1))), actions


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 700)), max_size=6))
def test_the_action_log_holds_each_env_s_actions_since_its_reset(resets):
    (book, latest), expected = open_action_log(), {0: [], 1: []}
    for slot, steps in [(0, 0), (1, 0), *resets]:
        book.open(slot, {}, EpisodeStart(0))
        expected[slot] = []
        for _ in range(steps):
            for each, actions in expected.items():
                actions.append(2 * book.clock + each)
            latest[:] = 2 * book.clock + np.arange(2)
            book.record()
    assert {slot: book.history(slot).actions.tolist() for slot in expected} == expected


def test_the_action_log_gives_up_on_an_episode_past_its_cap():
    book, latest = open_action_log()
    book.open(0, {}, EpisodeStart(0))
    for step in range(action_log.MAX_ACTIONS + 5):
        if step % 1000 == 0:
            book.open(1, {}, EpisodeStart(0))
        latest[1] = step
        book.record()
    assert book.history(0) is None
    assert book.history(1).actions.tolist() == list(range(131_000, action_log.MAX_ACTIONS + 5))


def test_global_generators_repeat_under_one_seed_and_differ_between_workers():
    def observations():
        with open_envs(entry_point="toys:GlobalWander", workers=2) as envs:
            return roll_out(envs, 4).observations[..., 0]

    first = observations()
    assert np.array_equal(first, observations())
    assert not np.isin(first[:, 0], first[:, 1]).any()


@pytest.mark.parametrize("workers", [0, 2])
def test_call_reaches_the_envs_own_methods_and_attributes(workers):
    with open_envs(range(5, 8), workers, entry_point="toys:Counting", kwargs={"length": 9}) as envs:
        assert envs.call("length") == [9, 9, 9]
        assert [each.item() for each, _ in envs.call("reset", options={"count": 4})] == [4, 4, 4]


def test_an_env_that_raises_in_a_worker_shows_its_own_traceback():
    faulty = {"entry_point": "toys:Faulty", "kwargs": {"fault": "raise_everywhere", "at": 2}}
    with open_envs(workers=2, **faulty) as envs, pytest.raises(RunError) as raised:
        roll_out(envs, 3)
    assert 'toys.py", line' in str(raised.value)
    assert str(raised.value).count("ZeroDivisionError: the simulator broke") == 1


def test_the_raw_return_is_logged_under_a_reward_wrapper():
    clipped = [{"_target_": "gymnasium.wrappers:ClipReward", "max_reward": 0.25}]
    with open_envs(entry_point="toys:Counting", wrappers=clipped) as envs:
        collector = Collector(envs, 0)
        assert collector.collect(make_learner(envs).policy, 7).rewards.max() == 0.25
        assert envs.so_far(0).score == 1
    assert [each.score for _, _, each in collector.take_statistics().episodes] == [3] * 4


def test_a_module_s_own_id_takes_arguments_and_keeps_its_time_limit():
    with open_envs(id="toys:Counting-v0", kwargs={"length": 50}) as envs:
        assert np.flatnonzero(roll_out(envs, 15).truncated[:, 0]).tolist() == [6, 13]


def test_an_old_gym_env_runs_unchanged_and_is_seeded():
    with open_envs(entry_point="toys:OldStyle") as envs:
        rollout, again = roll_out(envs, 40), roll_out(envs, 40)
    assert np.array_equal(rollout.observations, again.observations)
    ends = rollout.terminated | rollout.truncated
    assert np.flatnonzero(ends[:, 0]).tolist() == list(range(4, 40, 5))
    assert np.array_equal(rollout.truncated, ends & (rollout.actions == 1))


def test_every_autoreset_mode_gives_the_same_transitions():
    def play(factory, mode, workers=0):
        config = {"entry_point": f"toys:{factory}", "batched": True, "kwargs": {"mode": mode}}
        with open_envs(range(3), workers, **config) as envs:
            policy = make_learner(envs).policy
            policy.draw_noise = lambda rng, steps: np.zeros((steps, 2), np.float32)
            collector = Collector(envs, 0)
            rollout = collector.collect(policy, 150)
        tally = collector.take_statistics()
        assert tally.steps == sum(len(transitions(rollout, slot)) for slot in range(3))
        lengths = [each.length for _, index, each in tally.episodes if index == 1]
        return transitions(rollout, 1)[:130], lengths[:3]

    expected = play("wanders", "Disabled")
    assert sum(terminated for *_, terminated in expected[0]) >= 3
    assert all(after[1] == before[1] - 1 for before, _, after, _ in expected[0])
    for factory in ("wanders", "opaque_wanders"):
        for mode in ("NextStep", "SameStep", "Disabled"):
            assert play(factory, mode) == expected, (factory, mode)


@pytest.mark.parametrize("library", ["gymnasium", "envpool"])
@pytest.mark.parametrize("workers", [0, 2])
def test_libraries_batched_envs_give_whole_episodes(library, workers):
    with open_envs(range(4), workers, id="CartPole-v1", library=library, batched=True) as envs:
        collector = Collector(envs, 0)
        rollout = collector.collect(make_learner(envs).policy, 100)
    for slot in range(4):
        for before, reward, after, terminated in transitions(rollout, slot):
            assert after[0] == pytest.approx(before[0] + 0.02 * before[1], abs=1e-5)
            assert (reward, terminated) == (1, abs(after[2]) > np.radians(12))
    episodes = [each for _, _, each in collector.take_statistics().episodes]
    assert len(episodes) > 4
    assert all(each.score == each.length for each in episodes)


def test_a_batched_env_s_dict_of_vectors_arrives_part_by_part():
    expected, _ = envpool.make_gymnasium("CheetahRun-v1", num_envs=3, seed=0).reset()
    with open_envs(range(3), id="CheetahRun-v1", library="envpool", batched=True) as envs:
        rollout = Collector(envs, 0).collect(make_learner(envs).policy, 2)
    for key in ("position", "velocity"):
        np.testing.assert_allclose(rollout.observations[0][key], expected[key], rtol=1e-6)


def test_the_batched_cartpole_has_gymnasium_s_dynamics():
    ours = CartPoles(3)
    theirs = gymnasium.make_vec("CartPole-v1", 3, "sync", {"autoreset_mode": "Disabled"})
    observation, _ = ours.reset(seed=7)
    np.testing.assert_allclose(observation, theirs.reset(seed=7)[0])
    rng, endings = np.random.default_rng(0), np.zeros(2)
    for _ in range(600):
        actions = rng.integers(2, size=3)
        actions[0] = observation[0] @ [0.1, 0.3, 3, 1] > 0  # This one lasts until the time limit.
        found, expected = ours.step(actions), theirs.step(actions)
        for mine, reference in zip(found[:4], expected[:4], strict=True):
            np.testing.assert_allclose(mine, reference, atol=1e-5)
        observation, _, terminated, truncated, _ = found
        endings += terminated.sum(), truncated.sum()
        if (mask := terminated | truncated).any():
            observation, _ = ours.reset(options={"reset_mask": mask})
            theirs.reset(options={"reset_mask": mask})
        # Rounding grows in an unstable system, so each step starts from one state.
        for env, state in zip(theirs.envs, ours.state_dict()["states"], strict=True):
            np.testing.assert_allclose(env.unwrapped.state, state, atol=1e-9)
            env.unwrapped.state = np.array(state)
    assert endings.all()


def test_the_batched_pendulum_has_gymnasium_s_dynamics():
    ours = Pendulums(2)
    theirs = gymnasium.make_vec("Pendulum-v1", 2, "sync", {"autoreset_mode": "Disabled"})
    assert np.array_equal(ours.reset(seed=7)[0], theirs.reset(seed=7)[0])
    for actions in np.random.default_rng(0).integers(-6, 7, (200, 2, 1)).astype(np.float32) / 2:
        found, expected = ours.step(actions), theirs.step(actions)
        for part in range(4):
            np.testing.assert_allclose(found[part], expected[part], atol=1e-5)
    assert found[3].all()


def test_the_batched_half_cheetah_has_gymnasium_s_dynamics():
    ours = HalfCheetahs(2)
    theirs = gymnasium.make_vec("HalfCheetah-v5", 2, "sync", {"autoreset_mode": "Disabled"})
    assert np.array_equal(ours.reset(seed=7)[0], theirs.reset(seed=7)[0])
    for actions in np.random.default_rng(0).uniform(-1, 1, (1000, 2, 6)).astype(np.float32):
        found, expected = ours.step(actions), theirs.step(actions)
        assert all(np.array_equal(found[part], expected[part]) for part in (0, 2, 3))
        assert found[1] == pytest.approx(expected[1], abs=1e-6)
    assert found[3].all()
    second = {"reset_mask": np.array([False, True])}
    assert np.array_equal(ours.reset(options=second)[0], theirs.reset(options=second)[0])


def test_the_batched_hopper_has_gymnasium_s_dynamics():
    ours = Hoppers(2)
    theirs = gymnasium.make_vec("Hopper-v5", 2, "sync", {"autoreset_mode": "Disabled"})
    assert np.array_equal(ours.reset(seed=7)[0], theirs.reset(seed=7)[0])
    falls = clipped = 0
    for actions in np.random.default_rng(0).uniform(-1, 1, (60, 2, 3)).repeat(8, 0).astype("f"):
        found, expected = ours.step(actions), theirs.step(actions)
        assert all(np.array_equal(found[part], expected[part]) for part in (0, 2, 3))
        assert found[1] == pytest.approx(expected[1], abs=1e-6)
        falls, clipped = falls + found[2].sum(), clipped + (abs(found[0]) == 10).sum()
        if found[2].any():
            starts = [each.reset(options={"reset_mask": found[2]})[0] for each in (ours, theirs)]
            assert np.array_equal(*starts)
    assert min(falls, clipped) > 10


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"id": "Cartpole-v1"}, "Did you mean CartPole-v1"),
        ({"id": "nowhere:Env-v0"}, "cannot import nowhere"),
        ({"id": "Pnog", "library": "atari"}, "Did you mean pong"),
        ({"entry_point": "toys:Counting", "kwargs": {"lenght": 3}}, "Did you mean length"),
        ({"entry_point": "toys:Faulty"}, "missing a required argument: 'fault'"),
        ({"entry_point": "toys:wanders", "kwargs": {"num_envs": 2}}, "env.batched"),
        ({"entry_point": "random:random"}, "is not an env"),
        ({"id": "CartPole-v1", "wrappers": [{"size": 3}]}, "_target_"),
        ({"id": "Pendulum-v1", "batched": True}, "no vector entry point"),
    ],
)
def test_a_wrong_env_is_refused_with_the_cause(config, message):
    with pytest.raises(ConfigError, match=message):
        open_envs(**config)


RESTARTING = {"step_timeout": 0.5, "on_timeout": "restart"}


def test_envs_of_one_worker_may_hang_in_the_same_step():
    with open_envs(range(3), 1, entry_point="toys:Stalling", **RESTARTING) as envs:
        envs.reset({index: EpisodeStart(index) for index in envs.indices})
        envs.step(np.array([0, 0, 0]))
        assert [*envs.step(np.array([1, 0, 1]))] == [0, 2]
        assert (envs.restarts, envs.latest.observation.ravel().tolist()) == (2, [1, 2, 1])


def test_a_restart_steps_no_other_worker_s_batched_env_twice():
    with open_envs(workers=2, entry_point="toys:stallings", batched=True, **RESTARTING) as envs:
        envs.reset({index: EpisodeStart(index) for index in envs.indices})
        assert [*envs.step(np.array([1, 0]))] == [0]
        assert envs.latest.observation.ravel().tolist() == [0, 1]
