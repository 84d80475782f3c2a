"""The grid world's rules, its maps and its planner."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from path_maps import DOWN, LEFT, RIGHT, STAY, UP, assert_lawful, begin, places, step, write_files
from pettingzoo.test import parallel_api_test, parallel_seed_test
from running import train

import drillbook
from drillbook.contracts import ConfigError
from drillbook.envs.array_env import join
from drillbook.envs.tasks.pathfinding.env import PathFinding
from drillbook.envs.tasks.pathfinding.maps import Problem, random_problem
from drillbook.envs.tasks.pathfinding.parallel import ParallelPathFinding
from drillbook.envs.tasks.pathfinding.planner import plan, sum_of_costs
from drillbook.envs.tasks.pathfinding.settings import Lesson
from drillbook.envs.tasks.pathfinding.worlds import MOVES
from drillbook.runner.cli import main


def reachable(obstacles, start):
    found = [tuple(start)]
    for y, x in found:
        for cell in ((y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)):
            is_inside = min(cell) >= 0 and max(cell) < len(obstacles)
            if is_inside and not obstacles[cell] and cell not in found:
                found.append(cell)
    return found


def test_no_two_agents_share_a_cell_or_swap_and_worlds_do_not_meet():
    envs = [PathFinding(size=4, agents=8, density=[0, 0.2, 0.3], window=1) for _ in range(6)]
    alone, worlds, rng = (
        PathFinding(size=4, agents=8, window=1),
        join(envs),
        np.random.default_rng(0),
    )
    for seed, env in enumerate(envs):
        env.reset(seed=seed, options={"agents": 3 + seed})
    alone.reset(seed=5, options={"density": [0, 0.2, 0.3]})
    paths = [[places(env)] for env in envs]
    for actions in rng.integers(5, size=(200, 6, 8)):
        together = worlds.step(np.arange(6), actions)[0]
        assert np.array_equal(
            step(alone, *actions[5])[0]["observation"], together["observation"][5]
        )
        for path, env in zip(paths, envs, strict=True):
            path.append(places(env))
    for path, env in zip(paths, envs, strict=True):
        assert_lawful(env.problem.obstacles, np.array(path))
        assert len(np.unique(path, axis=0)) > 10


@pytest.mark.parametrize(
    ("actions", "columns", "collided"),
    [
        ((RIGHT, RIGHT, RIGHT), [1, 2, 4], [0, 0, 0]),
        ((RIGHT, LEFT, STAY), [0, 1, 3], [1, 1, 0]),
        ((RIGHT, RIGHT, LEFT), [0, 1, 3], [1, 1, 1]),
        ((RIGHT, UP, DOWN), [0, 1, 3], [1, 1, 1]),
    ],
    ids=["following", "swap", "contest", "walls"],
)
def test_moves_by_hand(actions, columns, collided):
    env, _ = begin(["........"], (0, 0, 5, 0), (1, 0, 6, 0), (3, 0, 7, 0))
    seen, *_ = step(env, *actions)
    assert places(env)[:, 1].tolist() == columns
    assert seen["_reward"] == pytest.approx(-0.1 - 0.4 * np.array(collided))


def test_an_episode_by_hand():
    env, _ = begin(["...", "..."], (0, 0, 1, 0), (0, 1, 2, 1), compare_with_planner=True)
    assert step(env, RIGHT, DOWN)[0]["_reward"] == pytest.approx([0.3, -0.5])
    assert step(env, STAY, RIGHT)[1:3] == (pytest.approx(0.1), False)
    info = {"is_success": 1, "solved": 1, "collisions": 1, "makespan": 3}
    info["cost_ratio"] = (1 + 3) / (1 + 2)
    assert step(env, STAY, RIGHT)[1:] == (2, True, False, info)
    env.reset()
    ends = [step(env, RIGHT * (time == 0))[2:] for time in range(6)]
    assert ends[4:] == [
        (False, False, {}),
        (False, True, {"is_success": 0.5, "solved": 0, "collisions": 0}),
    ]


def test_what_an_agent_sees():
    rows, entries = [".@..", "....", "...."], [(0, 1, 1, 2), (1, 1, 0, 0)]
    env, seen = begin(rows, *entries, window=1)
    obstacles, others, their_goals, own_goal = np.moveaxis(seen["observation"][0], -1, 0).tolist()
    assert obstacles == [[1, 0, 1], [1, 0, 0], [1, 0, 0]]
    assert [np.argwhere(each).tolist() for each in (others, their_goals, own_goal)] == [
        [[1, 2]], [[0, 1]], [[2, 2]]
    ]  # fmt: skip
    assert seen["goal"][0] == pytest.approx([2**0.5 / 5, 0.5**0.5, 0.5**0.5])
    assert seen["action_mask"].tolist() == [[1, 1, 0, 1, 0], [1, 0, 1, 1, 0]]
    assert step(env, STAY, RIGHT)[0]["action_mask"][1, LEFT] == 0

    _, seen = begin(rows, *entries, window=None, goal_vector=False)
    marks = [np.argwhere(each).tolist() for each in np.moveaxis(seen["observation"][0], -1, 0)]
    assert marks == [[[0, 1]], [[1, 1]], [[0, 0]], [[2, 1]], [[1, 0]]]
    assert "goal" not in seen


@pytest.mark.parametrize(("wall_rows", "blocks"), [(0, 0), (1, 0), (2, 1), (3, 1)])
def test_blocking_is_a_detour_of_a_window_s_width_or_no_way_at_all(wall_rows, blocks):
    rows = ["...", *[".@."] * wall_rows, "..."][:4]
    env, seen = begin(rows, (0, 0, 2, 0), (1, 0, 1, 0), blocking=True, window=2)
    assert seen["_blocking"].tolist() == [0, blocks]
    assert step(env, STAY, STAY)[0]["_reward"][1] == pytest.approx(0.3 - blocks)


def test_every_goal_is_reachable_and_most_obstacles_stay():
    rng, shares = np.random.default_rng(0), []
    for _ in range(40):
        problem = random_problem(Lesson(size=8, agents=5, density=0.4), rng)
        shares.append(problem.obstacles.mean())
        for ends in (problem.starts, problem.goals):
            assert len(np.unique(ends, axis=0)) == 5
        for start, goal in zip(problem.starts, problem.goals, strict=True):
            assert tuple(goal) in reachable(problem.obstacles, start)
    assert 0.3 < np.mean(shares) < 0.4


def test_plans_are_free_of_collisions():
    rng, solved = np.random.default_rng(0), 0
    for _ in range(40):
        problem = random_problem(Lesson(size=6, agents=8, density=0.2), rng)
        if (paths := plan(problem, budget=300)) is not None:
            assert_lawful(problem.obstacles, paths)
            assert np.array_equal(paths[[0, -1]], [problem.starts, problem.goals])
            solved += 1
    assert solved > 25


def test_the_planner_finds_a_way_to_pass_within_its_budget_or_sees_that_there_is_none():
    obstacles, ends = np.array([[0, 0, 0, 0, 0], [1, 1, 1, 0, 1]], bool), np.array([[0, 0], [0, 1]])
    assert plan(Problem(obstacles, ends, ends[::-1]), budget=3) is None
    paths = plan(Problem(obstacles, ends, ends[::-1]), budget=5000)
    assert_lawful(np.pad(obstacles, ((0, 3), (0, 0))), paths)
    assert plan(Problem(obstacles[:1], ends, ends[::-1]), budget=10**9) is None
    assert sum_of_costs(np.array([[[0, 0], [5, 5]], [[0, 1], [5, 5]], [[0, 0], [5, 5]]])) == 2


def test_a_demonstration_is_what_the_env_shows_when_it_is_played():
    env = PathFinding(blocking=True)
    shown, actions, ends = env.demonstrate(30, seed=3, options={"agents": 3})
    seen, _ = env.reset(seed=3, options={"agents": 3})
    for time in range(ends.argmax() + 1):
        for key in ("observation", "goal", "action_mask", "_blocking", "_present"):
            assert np.array_equal(seen[key][:3], shown[time][key][:3])
        seen, _, solved, _, info = step(env, *actions[time])
    assert solved and info["collisions"] == 0
    assert MOVES[actions].any()


def test_it_passes_pettingzoo_s_own_tests():
    with warnings.catch_warnings(action="error"):
        parallel_api_test(ParallelPathFinding(blocking=True), 60)
        parallel_seed_test(ParallelPathFinding, 60)


def test_a_frame_shows_walls_agents_and_goals():
    env, _ = begin([".@", ".."], (0, 0, 1, 1))
    frame = env.render()
    agent, wall, floor, goal = (
        frame[y, x].tolist() for y, x in ((100, 100), (100, 300), (300, 100), (205, 205))
    )
    assert agent == goal and len({*map(tuple, (agent, wall, floor))}) == 3


@pytest.mark.parametrize(
    "saved",
    [{}, {"newline": "\r\n"}, {"encoding": "utf-8-sig"}, {"gap": "  "}, {"name": "my room 2.map"}],
)
def test_movingai_files_as_people_save_them(saved):
    env = PathFinding(**write_files([".G@", "ST.", "..."], (1, 0, 2, 1), (0, 1, 0, 2), **saved))
    env.reset()
    assert np.argwhere(env.problem.obstacles).tolist() == [[0, 2], [1, 1]]
    assert (places(env).tolist(), env.problem.goals.tolist()) == (
        [[0, 1], [1, 0]],
        [[1, 2], [2, 0]],
    )


def test_on_a_map_without_a_scenario_goals_are_reachable():
    env = PathFinding(**write_files([".@.", ".@.", ".@."], (), (), ()) | {"scenario_file": None})
    for seed in range(20):
        env.reset(seed=seed)
        assert (env.problem.starts[:, 1] == env.problem.goals[:, 1]).all()
        assert len(np.unique(env.problem.goals, axis=0)) == 3


@pytest.mark.parametrize(
    ("rows", "entries", "message"),
    [
        (["..", "."], [(0, 0, 1, 0)], "a.map:6: 1 cells, and the width is 2"),
        ([".x"], [(0, 0, 0, 0)], "a.map:5: 'x' is neither free"),
        ([".@"], [(0, 0, 1, 0)], "a.scen:2: its start or its goal is no free cell"),
        ([".."], [(0, 0, 0, 1)], "no free cell"),
        ([".@."], [(0, 0, 2, 0)], "no path leads"),
        (["..."], [(0, 0, 2, 0), (1, 0, 2, 0)], "a.scen:3: an earlier entry"),
        (["..."], [(0, 0, 2)], "it is not bucket, map"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_its_line(rows, entries, message):
    with pytest.raises(ConfigError, match=message):
        begin(rows, *entries)


@pytest.mark.parametrize("height", ["9" * 5000, "4097"])
def test_a_map_past_the_limit_is_refused(height):
    Path("a.map").write_text(f"type octile\nheight {height}\nwidth 2\nmap\n..\n")
    with pytest.raises(ConfigError, match="past the limit of 4,096 cells a side"):
        PathFinding(map_file="a.map")


def test_a_scenario_s_number_of_thousands_of_digits_is_refused():
    with pytest.raises(ConfigError, match="it is not bucket, map"):
        begin([".."], ("9" * 5000, 0, 1, 0))


def test_on_a_full_map_each_cell_is_one_agent_s_goal():
    env = PathFinding(**write_files(["..@.", "..@."], *[()] * 6) | {"scenario_file": None})
    env.reset(seed=0)
    assert sorted(env.problem.goals.tolist()) == sorted(env.problem.starts.tolist())


def test_a_run_finds_its_map_from_another_folder(monkeypatch):
    files = write_files(["...", "..."], (0, 0, 2, 1), (2, 0, 0, 1))
    kwargs = [f"env.kwargs.{key}={value}" for key, value in files.items()]
    folder = train("run", "algo=ippo", "env=pathfinding", *kwargs, "steps=64")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    drillbook.resume(folder, ["steps=128"])
    assert main(["eval", str(folder), "--episodes", "1"]) == 0
