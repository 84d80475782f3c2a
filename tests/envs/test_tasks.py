import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from stepping import open_envs

from drillbook.contracts import ConfigError, EpisodeStart
from drillbook.envs.config import EnvConfig
from drillbook.envs.factory import make_env
from drillbook.runner.config.folders import BUILT_IN_FOLDER
from drillbook.runner.config.yaml_files import read_yaml


def preset(name, wrappers=(), **kwargs):
    config = read_yaml(BUILT_IN_FOLDER / "env" / f"{name}.yaml")
    return config | {"kwargs": config.get("kwargs", {}) | kwargs, "wrappers": list(wrappers)}


def make(name, wrappers=(), **kwargs):
    return make_env(EnvConfig(**preset(name, wrappers, **kwargs)))


@pytest.mark.parametrize("name", ["bitflip", "maze_b", "fetch_pick_and_place", "ant_maze"])
def test_goal_envs_keep_the_contract(name):
    with make(name) as env:
        method = env.get_wrapper_attr
        first, _ = env.reset(seed=1)
        generator = env.unwrapped.np_random.bit_generator.state
        goals = method("sample_goals")(6, 2)
        assert env.unwrapped.np_random.bit_generator.state == generator
        assert np.array_equal(goals, method("sample_goals")(6, 2))
        assert not np.array_equal(goals, method("sample_goals")(6, 3))

        seen = method("set_goal")(goals[0])
        assert seen in env.observation_space
        assert np.array_equal(seen["observation"], first["observation"])
        assert np.array_equal(seen["desired_goal"], goals[0])
        action = np.zeros_like(env.action_space.sample())[()]
        seen, reward, terminated, _, info = env.step(action)
        assert np.array_equal(seen["desired_goal"], goals[0])
        assert (reward, terminated, info["is_success"]) == (-1, False, False)

        reached = seen["achieved_goal"]
        batch = (np.array([[reached] * 2] * 3), np.array([[goals[0], reached]] * 3), {})
        assert method("compute_reward")(*batch).tolist() == [[-1, 0]] * 3
        assert method("compute_terminated")(*batch).tolist() == [[False, name == "bitflip"]] * 3
        env.reset(seed=1)
        method("set_goal")(reached)
        _, reward, terminated, _, info = env.step(action)
        assert (reward, terminated, info["is_success"]) == (0, name == "bitflip", True)


def test_the_ant_knows_where_it_is_and_an_episodic_maze_ends_at_each_goal():
    with make("ant_maze", continuing_task=False) as env:
        seen, _ = env.reset(seed=0)
        assert np.array_equal(seen["observation"][:2], seen["achieved_goal"])
        ends = env.compute_terminated(np.zeros((2, 2)), np.array([[0.4, 0], [0.5, 0]]), {})
    assert ends.tolist() == [True, False]


def test_a_goal_that_is_set_goes_through_the_wrappers():
    env = make("maze_a", [{"_target_": "FrameStack", "frames": 2, "key": "desired_goal"}])
    env.reset(seed=0)
    assert env.get_wrapper_attr("set_goal")([0.5, 0.25])["desired_goal"].tolist() == [0.5, 0.25] * 2
    assert env.step(np.zeros(2))[0]["desired_goal"].tolist() == [0.5, 0.25] * 2
    assert env.reset(seed=0)[0]["desired_goal"].tolist() != [0.5, 0.25] * 2


def test_fetch_loads_quietly_in_a_fresh_worker_and_takes_goals_there(capfd):
    with open_envs(range(1), workers=1, **preset("fetch_reach")) as envs:
        envs.reset({0: EpisodeStart(0)})
        goal = envs.call_one(0, "sample_goals", 3, 0)[2]
        envs.set_goal(0, goal)
        for _ in range(10):
            envs.step(np.append(10 * (goal - envs.latest.observation["achieved_goal"][0]), 0)[None])
        assert envs.latest.reward[0] == 0
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("continuous", [False, True])
def test_bits_are_solved_by_flipping_those_that_differ(continuous):
    env = make("bitflip", bits=9, continuous=continuous)
    seen, _ = env.reset(seed=0)
    wrong = seen["observation"] != seen["desired_goal"]
    results = [
        env.step(each)[1:4] for each in ([wrong - 0.5] if continuous else wrong.nonzero()[0])
    ]
    assert wrong.sum() > 1
    assert results == [(-1, False, False)] * (len(results) - 1) + [(0, True, False)]
    env.reset(seed=0)
    assert [env.step(-np.ones(9) if continuous else 0)[3] for _ in range(9)] == [False] * 8 + [True]


def test_a_single_bit_never_starts_at_its_goal():
    starts = [make("bitflip", bits=1).reset(seed=seed)[0] for seed in range(10)]
    assert all(seen["observation"] != seen["desired_goal"] for seen in starts)


@pytest.mark.parametrize(
    ("name", "start", "free", "reachable"),
    [("maze_a", (1, 1), 100, 100), ("maze_b", (1, 11), 99, 99), ("maze_c", (11, 1), 97, 72)],
)
def test_the_mazes_have_their_published_cells(name, start, free, reachable):
    maze = make(name).unwrapped
    x, y = (maze.reset(seed=0)[0]["observation"] + 1) * 6.5 - 0.5
    assert (y, x) == pytest.approx(start, abs=1e-5)
    found = np.zeros((13, 13), bool)
    found[start] = True
    for _ in range(free):
        found |= np.any([np.roll(found, by, axis) for by in (1, -1) for axis in (0, 1)], axis=0)
        found &= ~maze.walls
    assert found.sum() == reachable
    cells = np.unique(((maze.sample_goals(3000, 0) + 1) * 6.5).astype(int)[:, ::-1], axis=0)
    assert len(cells) == free
    assert cells.tolist() == np.argwhere(~maze.walls).tolist()


def test_the_point_moves_a_tenth_of_its_action_and_stops_at_a_wall():
    env = make("maze_a", render_mode="rgb_array")
    start = env.reset(seed=0)[0]["observation"]
    assert env.step(np.array([5, 0.5]))[0]["observation"] - start == pytest.approx(
        [0.1, 0.05], 1e-5
    )
    steps = [env.step(np.array([1, 0])) for _ in range(49)]
    x, y = steps[-1][0]["observation"]
    assert 0 < (3 / 6.5 - 1) - x <= 0.01  # The wall in column 3 begins there.
    assert [step[3] for step in steps] == [False] * 48 + [True]
    picture = env.render()
    red, _, blue = picture[int((y + 1) * 208), int((x + 1) * 208)]
    assert (picture.shape, picture.dtype, blue > 2 * red) == ((416, 416, 3), np.uint8, True)


def test_a_pendulum_s_task_lasts_one_episode_and_is_otherwise_gymnasium_s():
    ours, theirs = make("pendulum_family", gravity=4), gymnasium.make("Pendulum-v1", g=4)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    (_, sine, speed), _ = ours.reset(seed=0, options={"task": {"mass": 2, "length": 0.5}})
    expected = speed + 0.05 * (3 * 4 / (2 * 0.5) * sine + 3 / (2 * 0.5**2) * 1.5)
    assert ours.step(np.array([1.5]))[0][2] == pytest.approx(expected, abs=1e-5)
    assert np.array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    for action in np.random.default_rng(0).uniform(-2, 2, (200, 1)):
        assert repr(ours.step(action)) == repr(theirs.step(action))
    with pytest.raises(ConfigError, match="Did you mean length"):
        ours.reset(options={"task": {"lenght": 2}})


def test_a_preset_s_observations_survive_a_user_s_own_wrappers():
    ours, theirs = make("cartpole_no_velocity", ["ScaleReward"]), gymnasium.make("CartPole-v1")
    assert np.array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0][[0, 2]])
    assert np.array_equal(ours.step(1)[0], theirs.step(1)[0][[0, 2]])
    seen, _ = make("minigrid_doorkey", ["ScaleReward"]).reset(seed=0)
    assert {key: np.shape(each) for key, each in seen.items()} == {
        "direction": (),
        "image": (7, 7, 3),
    }


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("bitflip", {"bits": 0}, "env.kwargs.bits"),
        ("maze_a", {"layout": "d"}, "Choose from: a, b, c"),
        ("pendulum_family", {"mass": 0}, "a positive number"),
    ],
)
def test_wrong_arguments_are_refused(name, kwargs, message):
    with pytest.raises(ConfigError, match=message):
        make(name, **kwargs)


@pytest.mark.parametrize(
    ("name", "package", "extra"),
    [("fetch_push", "gymnasium_robotics", "robotics"), ("minigrid_empty", "minigrid", "minigrid")],
)
def test_a_missing_extra_is_named(name, package, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ConfigError, match=rf"pip install '\.\[{extra}\]'"):
        make(name)


def test_an_id_of_another_library_points_to_its_preset():
    make_it = "F.make_env(F.EnvConfig(id='FetchSlide-v4'))"
    program = [sys.executable, "-c", f"import drillbook.envs.factory as F; {make_it}"]
    assert "Use env=robotics" in subprocess.run(program, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("env_id", "actions", "is_success"),
    [("MiniGrid-Empty-5x5-v0", [2, 2, 1, 2, 2], True), ("MiniGrid-DistShift1-v0", [2, 2], False)],
)
def test_minigrid_s_goal_is_a_success_and_its_lava_is_not(env_id, actions, is_success):
    env = make_env(EnvConfig(library="minigrid", id=env_id))
    env.reset(seed=0)
    *_, terminated, _, info = [env.step(action) for action in actions][-1]
    assert terminated
    assert info["is_success"] is is_success


def test_only_the_reward_tells_of_a_hidden_goal():
    with make("hidden_goal") as env:
        start, _ = env.reset(seed=0)
        assert np.array_equal(start, env.reset(seed=0, options={"task": {"x": -1}})[0])
        seen, reward, *_ = env.step(np.array([1, 0], np.float32))
        assert seen == pytest.approx([start[0] + 0.2 * 0.3, start[1], 0.3, 0])
        assert reward == pytest.approx(-np.hypot(seen[0] + 1, seen[1] - 0.5))
        env.reset(seed=0)
        reward = env.step(np.zeros(2, np.float32))[1]
        assert reward == pytest.approx(-np.hypot(*start[:2] - 0.5))
        for task, cause in (({"z": 0}, "has no z"), ({"x": 2}, "from -1 to 1")):
            with pytest.raises(ConfigError, match=cause):
                env.reset(options={"task": task})


def test_a_shop_s_order_arrives_after_two_days_and_stock_and_lost_sales_cost():
    with make("inventory") as env:
        env.reset(seed=0)
        demand = np.random.default_rng(0).gamma(9, np.array([400, 900, 150]) / 9).round()
        seen, reward, *_ = env.step(np.array([7, 8, 9]))
        assert seen["on_hand"] == pytest.approx(np.array([1000, 2250, 375]) - demand)
        assert reward == pytest.approx(-seen["on_hand"] @ [0.5, 0.3, 1.5])
        assert seen["ordered"].tolist() == [[400, 900, 150], [7, 8, 9]]
        steps = [env.step(np.zeros(3, int)) for _ in range(59)]
    assert [each[3] for each in steps] == [False] * 58 + [True]
    lost_on_a_mean_day = 9 * 400 + 6 * 900 + 25 * 150
    assert np.mean([each[1] for each in steps[10:]]) == pytest.approx(-lost_on_a_mean_day, rel=0.1)
