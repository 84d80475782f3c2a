import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from drillbook.algos.data.demonstrations import (
    Demonstration,
    load_demonstrations,
    save_demonstrations,
)
from drillbook.algos.spaces import storage_dtype
from drillbook.contracts import ConfigError, Spaces, derive_seed
from drillbook.envs.config import EnvConfig
from drillbook.envs.factory import make_env, spaces_of
from drillbook.runner.cli import main

PLAIN = Spaces(Box(-9, 9, (2,)), Box(-1, 1, (1,)))
NESTED = Spaces(Dict(goal=Box(-9, 9, (2,)), room=Discrete(9)), Discrete(3, start=1))
# Two episodes, of two steps and of one.
GOOD = {
    "observations": np.arange(10.0).reshape(5, 2),
    "actions": np.array([[0.25], [0.5], [-1]]),
    "lengths": [2, 1],
}


def load(spaces=PLAIN, allow_pickle=False, **arrays):
    np.savez("file.npz", **{name: each for name, each in arrays.items() if each is not None})
    return load_demonstrations("file.npz", spaces, allow_pickle)


def test_rows_are_dealt_out_to_their_episodes():
    extras = {"rewards": [1, 2, 3], "terminated": [False, True], "info/x": [7, 8, 9]}
    first, second = load(**GOOD, **extras)
    assert first.observations.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert second.observations.tolist() == [[6, 7], [8, 9]]
    assert (first.actions.tolist(), second.actions.tolist()) == ([[0.25], [0.5]], [[-1]])
    assert (first.rewards.tolist(), second.infos["x"].tolist()) == ([1, 2], [9])
    assert (first.terminated, second.terminated) == (False, True)


@pytest.mark.parametrize(
    "changes",
    [
        {"actions": [0.25, 0.5, -1]},
        {"lengths": [[2.0], [1.0]]},
        {"observations": np.asfortranarray(GOOD["observations"], ">i2")},
    ],
)
def test_other_ways_to_save_the_same_numbers_read_alike(changes):
    assert repr(load(**GOOD | changes)) == repr(load(**GOOD))


@pytest.mark.parametrize(
    ("shape", "descr", "unpacked", "message"),
    [
        ((10**11, 2), "<f4", None, r"declares the shape \(100000000000, 2\)"),
        ((10**11,), "|O", None, "declares the shape"),
        ((5 * 10**8, 2), "<f4", 4 * 10**9, r"unpacks to 4\.0 GB, and the limit is 2 GB"),
    ],
)
def test_an_enormous_array_is_refused_before_it_is_read(shape, descr, unpacked, message):
    with zipfile.ZipFile("file.npz", "w") as archive:
        with archive.open("observations.npy", "w") as file:
            header = {"descr": descr, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        if unpacked:
            archive.getinfo("observations.npy").file_size = unpacked
    with pytest.raises(ConfigError, match=message):
        load_demonstrations("file.npz", PLAIN, allow_pickle=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"lengths": [1e11]},
        {"lengths": [1e30]},
        {"lengths": [1e9]},
        {"lengths": np.ones(2 * 10**6, np.int8)},
        {"lengths": None, "observations/goal": None, "actions": np.zeros((10**11, 0))},
    ],
)
def test_enormous_lengths_are_refused_before_there_is_room_for_them(changes):
    with pytest.raises(ConfigError, match=r"file\.npz (declares|holds|has)"):
        load(NESTED, **{"observations/goal": np.zeros((2, 2)), "actions": [1]} | changes)


def test_episodes_of_one_length_may_lie_along_the_first_axis():
    first, second = load(observations=np.arange(8).reshape(2, 2, 2), actions=[[[0.5]], [[1]]])
    assert (first.actions.tolist(), second.observations.tolist()) == ([[0.5]], [[4, 5], [6, 7]])


@settings(derandomize=True, max_examples=15, suppress_health_check=list(HealthCheck), deadline=None)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_what_is_saved_is_loaded(lengths):
    rng, episodes = np.random.default_rng(lengths), []
    for steps in lengths:
        seen = np.zeros(steps + 1, storage_dtype(NESTED.observation))
        seen["goal"], seen["room"] = rng.random((steps + 1, 2)), rng.integers(9, size=steps + 1)
        actions, infos = rng.integers(1, 4, steps), {"force": rng.random((steps, 3))}
        episodes.append(Demonstration(seen, actions, rng.random(steps), steps > 2, infos))
    save_demonstrations(Path("file.npz"), episodes)
    assert repr(load_demonstrations("file.npz", NESTED)) == repr(episodes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"observations": np.zeros((3, 2))}, "3 rows of observations, where 5 are needed"),
        ({"observations": np.zeros((5, 3))}, "observations of shape (3,), and the env has (2,)"),
        ({"observations": np.full((5, 2), np.nan)}, "a NaN or an infinity in observations"),
        ({"observations": None}, "holds no observations"),
        ({"actions": [0, 0, 2]}, "actions from 0 to 2"),
        ({"actions": ["0", "0", "1"]}, "an array of numbers"),
        ({"lengths": None}, "holds no lengths"),
        ({"lengths": [3, 0]}, "whole numbers from 1"),
        ({"lengths": []}, "one episode at least"),
        ({"terminated": [0, 0, 1]}, "3 rows of terminated, where 2 are needed"),
        ({"dones": [0, 1, 1]}, "holds dones"),
        ({"spaces": NESTED}, "holds no observations/goal"),
        ({"spaces": Spaces(PLAIN.observation, Discrete(2))}, "fractions in actions"),
        ({"spaces": Spaces(PLAIN.observation, Discrete(2)), "actions": [0, 1, 2]}, "from 0 to 2"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(changes, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)) as raised:
        load(**GOOD | changes)
    assert raised.value.key == "algo.demonstrations.file"


def test_a_missing_or_damaged_file_is_refused_with_the_cause():
    with pytest.raises(ConfigError, match="No such file"):
        load_demonstrations("file.npz", PLAIN)
    load(**GOOD)
    whole = Path("file.npz").read_bytes()
    for damaged in (b"", b"1,2\n", whole[:-40], whole[:200] + b"?" + whole[201:]):
        Path("file.npz").write_bytes(damaged)
        with pytest.raises(ConfigError, match="no npz file, or a damaged one"):
            load_demonstrations("file.npz", PLAIN)


def test_nothing_is_unpickled_by_default():
    class Marker:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    for arrays in ({"obs": [[Marker()]], "acs": [[[0]]]}, GOOD | {"actions": [Marker()]}):
        with pytest.raises(ConfigError, match="allow_pickle=true"):
            load(**arrays)
    assert not Path("unpickled").exists()


def test_baselines_files_are_read_on_request_and_their_actions_clipped():
    seen = [[{"goal": np.array([e, t]), "room": t} for t in range(3)] for e in range(2)]
    infos = [[{"is_success": 0.0}, {"is_success": 1.0, "TimeLimit.truncated": True}]] * 2
    actions = [[[0.5], [1.8]], [[-3.0], [0.0]]]
    spaces = Spaces(NESTED.observation, PLAIN.action)
    first, second = load(spaces, allow_pickle=True, obs=seen, acs=actions, info=infos)
    assert second.observations["goal"].tolist() == [[1, 0], [1, 1], [1, 2]]
    assert (first.actions.tolist(), second.actions.tolist()) == ([[0.5], [1]], [[-1], [0]])
    assert {key: each.tolist() for key, each in first.infos.items()} == {"is_success": [0, 1]}
    assert first.rewards is None


def test_the_scripted_demonstrations_reach_their_goals_in_the_real_env(capsys):
    assert main(["demonstrate", "new/fetch.npz", "--episodes", "6", "--seed", "3"]) == 0
    assert "6 episodes, of which 6 end at their goal" in capsys.readouterr().out
    with make_env(EnvConfig(library="robotics", id="FetchPickAndPlace-v4")) as env:
        episodes = load_demonstrations("new/fetch.npz", spaces_of(env))
        env.reset(seed=derive_seed(3, "demonstration", 5))
        replayed = [env.step(action)[0]["observation"] for action in episodes[5].actions]
    assert np.array_equal(np.float32(replayed), episodes[5].observations["observation"][1:])
    last = np.array([each.observations[-1] for each in episodes])
    assert (np.linalg.norm(last["achieved_goal"] - last["desired_goal"], axis=1) < 0.05).all()
    assert last["achieved_goal"][:, 2].max() > 0.55  # The table is at 0.4.
