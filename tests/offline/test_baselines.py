import json

import numpy as np
import pytest
import yaml
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from logs import Line, run
from running import TINY, info, rows

import drillbook
from drillbook.algos.baselines.policy import RandomPolicy, ScriptedPolicy
from drillbook.contracts import ConfigError, RunError, Spaces
from drillbook.runner.cli import main

LINE = ["env=gym", "env.entry_point=logs:Line"]
SCRIPTED = ["algo=scripted", "algo.policy=logs:homewards", *LINE]


def scores(capsys, *arguments):
    capsys.readouterr()
    assert main(["eval", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_script_is_scored_on_the_episodes_of_a_learner_with_the_same_seed(capsys):
    idle = ["algo=scripted", "algo.policy={_target_:logs:homewards,gain:0}", *LINE]
    folder = run("idle", *idle, "seed=4", "steps=1e6", "eval.final=false", "eval.episodes=3")
    run("ppo", *TINY, *LINE, "seed=4", "steps=64", "eval.episodes=3")
    main(["eval", "ppo", "--trace", "trace.jsonl"])
    with open("trace.jsonl") as trace:  # noqa: PTH123
        starts = [json.loads(line)["observation"][0] for line in trace][::5]
    (row,) = rows(folder)
    assert row["eval/return"] == pytest.approx(-5 * np.abs(np.subtract(starts, 500)).mean())
    assert (info(folder)["status"], row["steps"]) == ("finished", 0)
    assert scores(capsys, folder)["mean_return"] == row["eval/return"]


def test_a_baseline_is_loaded_and_clipped_like_any_policy():
    policy = drillbook.load_policy(run("rule", *SCRIPTED))
    assert [policy.act(np.float32([x])).tolist() for x in (450, 0)] == [[50], [200]]
    assert main(["export", "rule"]) == 2


def test_a_baseline_is_no_source_of_weights():
    with pytest.raises(ConfigError, match="is a baseline, which has no weights"):
        run("child", *TINY, *LINE, f"init_from={run('rule', *SCRIPTED)}")


def test_a_baseline_plays_the_task_of_a_learners_experiment(tmp_path, capsys):
    file = tmp_path / "task.yaml"
    algo = "algo: {lr: 0.123, components: [rnd], network: {hidden: [3]}}"
    file.write_text(f"# @package _global_\n{algo}\neval: {{episodes: 7}}\n")
    arguments = ["plan", f"--config={file}", "--cfg=job"]
    assert main([*arguments, "-m", "algo=ppo,random"]) == 0
    learner, baseline = yaml.safe_load_all(capsys.readouterr().out)
    assert (learner["algo"]["lr"], baseline["eval"]["episodes"]) == (0.123, 7)
    assert baseline["algo"]["components"] == []
    assert main([*arguments, "algo=random", "algo.lr=1"]) == 2


def test_random_actions_follow_from_the_seed_and_never_stand_still(capsys):
    folder = run("random", "algo=random", *LINE)
    assert scores(capsys, folder)["mean_return"] == rows(folder)[0]["eval/return"]
    policy = drillbook.load_policy(folder)
    actions = [policy.act(np.float32([0]))[0] for _ in range(500)]
    assert np.histogram(actions, 4, (-200, 200))[0].min() > 90


def test_random_actions_keep_to_the_mask():
    policy = RandomPolicy(Spaces(Dict(action_mask=MultiBinary(4)), Discrete(4, start=1)))
    seen = {"action_mask": np.int8([0, 1, 0, 1])}
    assert {policy.act(seen, deterministic=False) for _ in range(60)} == {2, 4}


def test_a_team_has_a_random_baseline():
    folder = run("team", "algo=random", "env=pathfinding", "eval.episodes=1", "eval.max_steps=5")
    assert "eval/return" in rows(folder)[0]


@pytest.mark.parametrize(
    ("space", "given"),
    [
        *[(Line.action_space, each) for each in (None, "up", [1, 2], np.nan, [[1], [2, 3]])],
        *[(Discrete(2), each) for each in (2, 0.5)],
        (Box(0, 9, (1,), np.int64), 2.5),
        (Dict(a=Discrete(2)), {"b": 0}),
    ],
)
def test_what_is_no_action_is_refused(space, given):
    policy = ScriptedPolicy(Spaces(Line.observation_space, space), lambda _: given)
    with pytest.raises(RunError, match="algo.policy: it returned"):  # noqa: RUF043
        policy.act(np.float32([0]))


@pytest.mark.parametrize("policy", ["null", "logs:nowhere", "logs:TINY"])
def test_a_script_that_is_not_there_is_refused_before_the_start(policy, tmp_path):
    with pytest.raises(ConfigError, match=r"algo\.policy"):
        run("rule", *SCRIPTED, f"algo.policy={policy}")
    assert not (tmp_path / "rule").exists()
