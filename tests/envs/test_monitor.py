import csv
import json

import gymnasium as gym
import numpy as np
import pytest

from drillbook.envs.monitor import Monitor, MonitorWriter
from drillbook.envs.monitor_files import load_results, read_monitor_file


class ThreeSteps(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        return self.count, 1 / 9, self.count == 3, False, {"is_success": action == 1}


def play(env, action=0, **reset_arguments):
    env.reset(**reset_arguments)
    while True:
        *_, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            return info


def test_writer_rounds_and_flushes(tmp_path):
    path = tmp_path / "monitor.csv"
    writer = MonitorWriter(path, "Toy-v0", 12.5, extra_columns=("env",))
    writer.write([{"r": np.float32(0.1), "l": np.int64(3), "t": 2 / 3, "env": 4}])
    header = b'#{"t_start": 12.5, "env_id": "Toy-v0"}\nr,l,t,env\r\n'
    assert path.read_bytes() == header + b"0.1,3,0.666667,4\r\n"
    writer.close()


@pytest.mark.parametrize("text", ["=cmd", "+A1", "-2+3", "@SUM(A1,A2)", "'=quoted", " =padded"])
def test_no_cell_opens_a_formula_and_the_text_is_read_back(tmp_path, text):
    path, key = tmp_path / "monitor.csv", text.strip()
    writer = MonitorWriter(path, f"Zürich,{text}", 1.0, [key, "cost"])
    writer.write([{"r": -1, "l": 1, "t": 1, key: text, "cost": np.float32(-0.5)}])
    writer.close()
    cells = [cell.strip() for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert [cell for cell in cells if cell[0] in "=+-@"] == ["-1.0", "-0.5"]
    file = read_monitor_file(path)
    assert file.env_id == f"Zürich,{text}"
    assert file.episodes.to_dict("records") == [{"r": -1, "l": 1, "t": 1, key: text, "cost": -0.5}]


def test_a_row_appended_to_a_cut_file_is_kept(tmp_path):
    path = tmp_path / "monitor.csv"
    path.write_text("#{}\nr,l,t\n5,1,1\n7")
    with Monitor(ThreeSteps(), path, override_existing=False) as env:
        play(env)
    file = read_monitor_file(path)
    assert (list(file.episodes["r"]), file.bad_lines) == ([5, 0.333333], [4])


def test_an_episode_reaches_info_and_the_file(tmp_path):
    with Monitor(ThreeSteps(), tmp_path, True, ("seed",), ("is_success",)) as env:
        episode = play(env, action=1, seed=7)["episode"]
        assert load_results(tmp_path).to_dict("records") == [{"index": 0, **episode}]
    assert episode | {"t": 0} == {"r": 0.333333, "l": 3, "t": 0, "seed": 7, "is_success": True}


@pytest.mark.parametrize(
    ("given", "written"),
    [(".", "monitor.csv"), ("new/0", "new/0.monitor.csv"), ("a_monitor.csv", "a_monitor.csv")],
)
def test_file_names(tmp_path, given, written):
    with Monitor(gym.make("CartPole-v1"), str(tmp_path / given)) as env:
        comment = (tmp_path / written).read_text().splitlines()[0]
    assert json.loads(comment[1:]) == {"t_start": env.t_start, "env_id": "CartPole-v1"}


@pytest.mark.parametrize(("override_existing", "episodes"), [(True, 1), (False, 2)])
def test_a_file_has_one_header_however_it_was_opened(tmp_path, override_existing, episodes):
    for _ in range(2):
        with Monitor(ThreeSteps(), tmp_path, override_existing=override_existing) as env:
            play(env)
    lines = (tmp_path / "monitor.csv").read_text().splitlines()
    assert [line[0] for line in lines] == ["#", "r", *"0" * episodes]


def test_an_episode_cut_by_a_reset_counts_only_in_total_steps():
    env = Monitor(gym.wrappers.TimeLimit(ThreeSteps(), 2))
    env.reset()
    env.step(0)
    play(env)
    assert env.get_total_steps() == 3
    assert env.get_episode_lengths() == [2]
    assert env.get_episode_rewards() == [2 / 9]
    assert len(env.get_episode_times()) == 1


def test_misuse_is_refused():
    env = Monitor(ThreeSteps(), allow_early_resets=False, reset_keywords=("seed",))
    with pytest.raises(ValueError, match="'seed'"):
        env.reset()
    play(env, seed=0)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(RuntimeError, match="allow_early_resets"):
        env.reset(seed=0)


def test_stable_baselines3_reads_our_files_as_we_do(tmp_path):
    from pandas.testing import assert_frame_equal
    from stable_baselines3.common import monitor as sb3

    for rank in range(2):
        with Monitor(ThreeSteps(), tmp_path / str(rank), info_keywords=("is_success",)) as env:
            play(env, action=rank)
    theirs = sb3.load_results(str(tmp_path))
    assert list(theirs["is_success"]) == [False, True]
    assert_frame_equal(load_results(tmp_path), theirs, atol=1e-5)
