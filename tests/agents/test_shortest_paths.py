"""Shortest paths in view, what delays cost, the shield, and teams of any size."""

import numpy as np
import pytest
from path_maps import DOWN, LEFT, RIGHT, STAY, UP, assert_lawful, begin, places, step
from running import rows, train

import drillbook
from drillbook.contracts import ConfigError, Spaces
from drillbook.envs.tasks.pathfinding.env import PathFinding
from drillbook.envs.tasks.pathfinding.worlds import MOVES
from drillbook.runner.cli import main

ONLY_DELAYS = dict.fromkeys(
    ("off_goal_reward", "on_goal_reward", "finish_reward", "collision_reward"), 0.0
)


def distances_to(goal, obstacles):
    found, queue = {tuple(goal): 0}, [tuple(goal)]
    for cell in queue:
        for near in map(tuple, cell + MOVES[1:]):
            is_inside = min(near) >= 0 and max(near) < len(obstacles)
            if is_inside and not obstacles[near] and near not in found:
                found[near] = found[cell] + 1
                queue.append(near)
    return found


def nearer(distances, cell):
    here = distances.get(tuple(cell), -1)
    return [distances.get(tuple(cell + move), np.inf) < here for move in MOVES[1:]]


@pytest.mark.parametrize("window", [2, None])
def test_the_paths_shown_are_those_of_a_plain_search(window):
    env = PathFinding(size=6, agents=5, density=0.3, window=window, paths=True)
    rng = np.random.default_rng(0)
    for seed in range(5):
        env.reset(seed=seed)
        view = step(env, *rng.integers(5, size=5))[0]["observation"]
        distances = [distances_to(goal, env.problem.obstacles) for goal in env.problem.goals]
        standing = {tuple(cell): agent for agent, cell in enumerate(places(env))}
        for agent, *offset in np.ndindex(view.shape[:3]):
            cell = places(env)[agent] + offset - window if window else np.array(offset)
            other = standing.get(tuple(cell))
            theirs = [False] * 4 if other is None else nearer(distances[other], cell)
            assert view[agent, *offset, -8:].tolist() == nearer(distances[agent], cell) + theirs


def test_delays_by_hand():
    entries = [(0, 0, 0, 1), (2, 0, 3, 1), (5, 0, 5, 0)]
    rewards = {"delay_reward": -1.0, "neighbour_delay_reward": -0.1}
    env, _ = begin(["......", "......"], *entries, **ONLY_DELAYS | rewards)
    # The first waits, and the second goes astray. The third is too far off to share in that.
    assert step(env, STAY, LEFT, STAY)[0]["_reward"] == pytest.approx([-1.2, -2.1, 0])
    assert step(env, DOWN, UP, LEFT)[0]["_reward"] == pytest.approx([-0.1, -1, -2])


def test_the_mask_may_allow_following():
    _, seen = begin(["..."], (0, 0, 1, 0), (1, 0, 2, 0), mask_agents=False)
    assert seen["action_mask"].tolist() == [[1, 0, 1, 0, 0], [1, 0, 1, 0, 1]]


def test_behind_the_shield_nobody_collides():
    env, rng = PathFinding(size=5, agents=12, density=0.2, shield=True), np.random.default_rng(0)
    env.reset(seed=0)
    path = [places(env)]
    for actions in rng.integers(5, size=(25, 12)):
        *_, info = step(env, *actions)
        path.append(places(env))
    assert_lawful(env.problem.obstacles, np.array(path))
    assert info["collisions"] == 0
    assert len(np.unique(path, axis=0)) > 20


def test_the_shield_keeps_free_moves_and_has_an_agent_on_its_goal_give_way():
    env, _ = begin(["...", "@.@"], (1, 0, 1, 0), (0, 0, 2, 0), shield=True)
    step(env, STAY, STAY)
    assert places(env).tolist() == [[0, 1], [0, 0]]
    step(env, STAY, RIGHT)
    assert places(env).tolist() in ([[1, 1], [0, 1]], [[0, 2], [0, 1]])


def test_too_many_paths_are_refused():
    with pytest.raises(ConfigError, match="a byte for each agent and cell"):
        PathFinding(size=4096, agents=100, paths=True)


@pytest.mark.parametrize(
    "options", [["algo=ippo"], ["algo=ippo", "algo.network.memory=gru"], ["algo=mappo"]]
)
def test_a_stored_team_plays_with_more_agents_on_a_larger_map(options):
    larger = {"agents": 9, "size": 9, "max_steps": 12}
    during = [f"eval.kwargs.{key}={value}" for key, value in larger.items()]
    scored = ["steps=64", "eval.final=true", "eval.episodes=3", "eval.deterministic=false"]
    folder = train("run", *options, "env=pathfinding", *scored, *during)
    scores = drillbook.evaluate(folder)
    assert scores["mean_return"] == pytest.approx(rows(folder)[-1]["eval/return"])


def test_in_a_team_of_another_size_an_agent_acts_on_what_it_sees_as_before():
    team = drillbook.load_policy(train("run", "algo=ippo", "env=pathfinding", "steps=64"))
    env = PathFinding(agents=9, size=9)
    larger = team.fitted_to(Spaces(env.observation_space, env.action_space))
    chosen = []
    for seed in range(10):
        seen, _ = env.reset(seed=seed)
        chosen += [*larger.act(seen).values()][:4]
        assert chosen[-4:] == [*team.act({key: part[:4] for key, part in seen.items()}).values()]
    assert len(set(chosen)) > 1


def test_an_episode_is_scored_alike_whichever_limit_cuts_it(capsys):
    rare = ["env=pathfinding", "env.kwargs.size=2", "env.kwargs.agents=2", "env.kwargs.density=0"]
    folder = train("run", "algo=ippo", *rare, "steps=64", "log.info=[solved,makespan]")
    common = ["eval.episodes=40", "eval.deterministic=false"]
    own, *others = (
        drillbook.evaluate(folder, [*common, f"{limit}=3"])
        for limit in ("env.kwargs.max_steps", "env.kwargs.max_episode_steps", "eval.max_steps")
    )
    assert 0 < own["info/solved"] < own["success_rate"] < 1
    for key in ("info/solved", "success_rate", "info/makespan"):
        assert [each[key] for each in others] == [own[key]] * 2
    assert main(["eval", str(folder), *common, "env.kwargs.max_steps=3"]) == 0
    solved = round(40 * own["info/solved"])
    assert f"or {own['info/makespan']:.6g} in the {solved} that gave it" in capsys.readouterr().out


def test_agents_with_networks_of_their_own_keep_their_number():
    own = ["algo=ippo", "algo.agents.shared_actor=false"]
    folder = train("run", *own, "env=pathfinding", "steps=64")
    with pytest.raises(ConfigError, match="Choose an env that fits"):
        drillbook.evaluate(folder, ["env.kwargs.agents=5"])


def test_a_larger_team_starts_from_a_smaller_one():
    team = ["algo=ippo", "env=pathfinding", "steps=64"]
    small = train("small", *team)
    large = train("large", *team, "env.kwargs.agents=6", f"init_from={small}", "algo.lr=1e-12")
    one, other = (drillbook.load_policy(each) for each in (small, large))
    assert (one.agents, other.agents) == (4, 6)
    for before, after in zip(one.parameters(), other.parameters(), strict=True):
        assert after.allclose(before, atol=1e-6)


def test_a_central_critic_ties_init_from_to_its_team():
    team = ["algo=mappo", "env=pathfinding", "steps=64"]
    small = train("small", *team)
    with pytest.raises(ConfigError, match="Keep its number of agents"):
        train("large", *team, "env.kwargs.agents=6", f"init_from={small}")
