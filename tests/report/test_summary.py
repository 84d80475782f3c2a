import json
import shutil
import tracemalloc

import pytest

from drillbook.contracts import ConfigError


def scores(env):
    return {setting.label: list(setting.scores) for setting in env.settings}


def has_note(holder, text):
    return any(text in note for note in holder.notes)


def test_seeds_and_placement_are_pooled(write_run, report_of):
    write_run([1], {"steps": 1000})
    write_run([2], {"steps": 1e3, "launcher.num_cpu": 4, "device": "cuda", "wandb.group": "a"})
    write_run([3], {"steps": 1000, "env.family": "gym", "env.step_timeout": 5, "log.every": 7})
    (env,) = report_of().envs
    assert scores(env) == {"ppo": [1, 2, 3]}
    assert env.notes == ["ppo: times are pooled over runs that differ in launcher.num_cpu, device."]


def test_labels_say_just_enough_and_the_table_says_all(write_run, report_of):
    write_run([1], {"num_envs": 1})
    write_run([3], {"num_envs": 2, "algo.lr": 0.2})
    write_run([2], {"num_envs": 1, "algo.name": "trpo", "algo.max_kl": 0.01})
    (env,) = report_of().envs
    assert list(scores(env).items()) == [("ppo lr=0.2", [3]), ("trpo", [2]), ("ppo lr=0.1", [1])]
    assert set(env.differing_keys) == {"algo.name", "algo.lr", "algo.max_kl", "num_envs"}
    assert has_note(env, "Too few seeds")


def test_a_label_names_what_turns_an_option_off_before_that_option_s_settings(write_run, report_of):
    write_run([1], {"algo.vds.batch_size": 1000, "algo.vds.members": 0})
    write_run([2], {"algo.vds.batch_size": 64, "algo.vds.members": 3})
    (env,) = report_of().envs
    assert scores(env) == {"ppo vds.members=0": [1], "ppo vds.members=3": [2]}


def test_different_envs_never_meet(write_run, report_of):
    write_run([1])
    write_run([2], {"env.id": "Other-v0"})
    write_run([3], {"env.kwargs.size": 9})
    write_run([4], {"env.wrappers": ["my.Scaled"]})
    assert {env.label: scores(env)["ppo"] for env in report_of().envs} == {
        "Toy-v0 wrappers=[]": [1],
        "Other-v0": [2],
        "Toy-v0 size=9 wrappers=[]": [3],
        'Toy-v0 wrappers=["my.Scaled"]': [4],
    }


def test_unfinished_runs_are_not_scored_or_compared(write_run, report_of):
    write_run([1, 2, 3])
    stopped = write_run([1, 50], status="stopped")
    with (stopped / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"steps": "many"}\n{"steps": 300, "episode/ret')
    write_run([90], {"algo.name": "sac"}, status="stopped")

    report = report_of()
    (env,) = report.envs
    assert list(scores(env).items()) == [("ppo", [3]), ("sac", [90])]
    assert env.ranking.comparisons == []
    assert has_note(env, "ppo: the score leaves out 1 of 2 seeds (1 stopped)")
    assert has_note(env, "sac: no run has finished")
    assert has_note(report, "metrics.jsonl: skipped damaged lines 4, 5")


@pytest.mark.parametrize(
    "failure",
    [{"status": "failed"}, {"status": "running"}, {"evaluation": float("nan")}],
    ids=["raised", "killed", "not finite"],
)
def test_failures_count_against_a_setting(write_run, report_of, failure):
    for seed in range(5):
        write_run([20, 500], {"algo.name": "steady"}, evaluation=500)
        end = failure if seed < 2 else {"evaluation": 500}
        write_run([20, 500], {"algo.name": "risky"}, **end)
    (write_run([], {"algo.name": "broken"}, status="failed") / "metrics.jsonl").unlink()
    (env,) = report_of().envs
    assert [(s.label, s.iqm and s.iqm.value, s.failures) for s in env.settings] == [
        ("steady", 500, 0),
        ("risky", (20 + 500 + 500) / 3, 2),
        ("broken", None, 1),
    ]
    assert [pair.probability.value for pair in env.ranking.comparisons] == [0.7, 1, 0.8]
    assert env.by_training is None


def test_a_failure_that_the_mean_trims_still_breaks_a_tie(write_run, report_of):
    for seed in range(5):
        write_run([500], {"algo.name": "a"}, status="finished" if seed else "failed")
        write_run([500], {"algo.name": "b"})
    (pair,) = report_of().envs[0].ranking.comparisons
    assert (pair.first, pair.probability.value) == ("b", 0.6)


def test_a_repeated_seed_counts_once(write_run, report_of):
    write_run([1, 2], {"seed": 7})
    write_run([1, 2], {"seed": 7, "launcher.num_cpu": 2})
    write_run([1], {"seed": 7}, status="stopped")
    (env,) = report_of().envs
    assert scores(env) == {"ppo": [2]}
    assert has_note(env, "repeat a seed")


def test_a_run_without_an_evaluation_changes_no_other_score(write_run, write_monitor, report_of):
    write_run([27], {"eval.final": True}, evaluation=94)
    assert report_of().envs[0].by_training is None
    write_run([28], {"eval.final": False})
    write_run([29], {"algo.name": "sac"})
    write_monitor("theirs/monitor.csv", "30,1,1")
    (env,) = report_of().envs
    assert (env.ranking.metric, env.ranking.comparisons) == ("evaluation", [])
    assert scores(env) == {"ppo": [94], "sac": [], "theirs": []}
    assert scores(env.by_training) == {"ppo": [27, 28], "sac": [29], "theirs": [30]}


def test_an_early_evaluation_is_no_final_score(write_run, report_of):
    write_run([1], evaluation=10)
    with (write_run([2], evaluation=20) / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"steps": 900, "episode/return": 3}\n')
    assert scores(report_of().envs[0]) == {"ppo": [10]}


def test_evaluations_on_different_envs_are_not_compared(write_run, report_of):
    write_run([1], {"eval.kwargs.size": 5}, evaluation=10)
    write_run([2], {"eval.kwargs.size": 9}, evaluation=20)
    assert {env.label: scores(env) for env in report_of().envs} == {
        "Toy-v0 eval.kwargs.size=5": {"ppo": [10]},
        "Toy-v0 eval.kwargs.size=9": {"ppo": [20]},
    }


def test_long_logs_are_not_held_in_memory(write_run, report_of):
    file = write_run([1]) / "metrics.jsonl"
    row = {"steps": 100, "episode/return": 1.5} | {f"train/{n}": 1 / 3 for n in range(20)}
    file.write_text(f"{json.dumps(row)}\n" * 20_000)
    tracemalloc.start()
    report = report_of()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(report.envs[0].settings[0].runs[0].return_by_steps) == 20_000
    assert peak < 200 * 20_000


@pytest.mark.parametrize("name", ["run.json", "config.yaml", "metrics.jsonl", "../monitor.csv"])
def test_a_link_to_itself_is_named_and_the_rest_reported(write_run, report_of, name):
    write_run([1])
    link = write_run([2]) / name
    link.unlink(missing_ok=True)
    link.symlink_to(link.name)
    report = report_of()
    assert scores(report.envs[0])["ppo"][0] == 1
    assert has_note(report, link.name)
    with pytest.raises(ConfigError, match="a link that leads to no"):
        report_of(link)


def test_each_run_is_found_once(write_run, write_monitor, sweep, report_of):
    run = write_run([1])
    shutil.copytree(run, sweep / "superseded" / "old")
    write_monitor(f"{run.name}/monitor.csv", "9,9,9")
    write_monitor("wandb/files/monitor.csv", "9,9,9")
    (sweep / "loop").symlink_to(sweep)
    (run / "knot").symlink_to("knot")
    (env,) = report_of(sweep, run, sweep / "loop").envs
    assert [found.path for setting in env.settings for found in setting.runs] == [run]


@pytest.mark.parametrize(
    ("file", "text"), [("run.json", '{"format": 99}'), ("run.json", ""), ("config.yaml", "a: [")]
)
def test_an_unreadable_run_is_named_and_the_rest_reported(write_run, report_of, file, text):
    write_run([1])
    broken = write_run([2])
    (broken / file).write_text(text)
    report = report_of()
    assert scores(report.envs[0]) == {"ppo": [1]}
    assert has_note(report, f"Left out {broken}")
    with pytest.raises(ConfigError, match="No run could be read"):
        report_of(broken)


def test_paths_without_runs_are_refused(sweep, report_of):
    with pytest.raises(ConfigError, match="holds no run"):
        report_of(sweep)
    with pytest.raises(ConfigError, match="does not exist"):
        report_of(sweep / "typo")


def test_monitor_folders_are_compared_with_runs_of_their_env(write_run, write_monitor, report_of):
    write_run([1])
    write_monitor("a2c_1/0.monitor.csv", "2,10,1\n6,10,3")
    write_monitor("a2c_1/1.monitor.csv", "10,5,2\noops")
    write_monitor("a2c_2/monitor.csv", "8,25,1")
    write_monitor("lr_1e-3/seed0/monitor.csv", "3,25,1")
    report = report_of()
    (env,) = report.envs
    assert scores(env) == {"a2c": [6, 8], "lr_1e-3": [3], "ppo": [1]}
    curve = env.settings[0].runs[0].return_by_steps
    assert (list(curve.x), list(curve.y)) == ([10, 15, 25], [2, 6, 6])
    assert has_note(report, "1.monitor.csv: skipped damaged line 4")


def test_monitor_files_of_unknown_or_changed_envs_stay_apart(write_run, write_monitor, report_of):
    write_run([1], {"env.kwargs.size": 9})
    write_monitor("a/monitor.csv", "2,1,1")
    write_monitor("b/monitor.csv", "3,1,1", env_id=None)
    write_monitor("c/monitor.csv", "4,1,1", env_id=None)
    assert {env.label: scores(env) for env in report_of().envs} == {
        "Toy-v0": {"a": [2]},
        "Toy-v0 size=9": {"ppo": [1]},
        "Unnamed env in b": {"b": [3]},
        "Unnamed env in c": {"c": [4]},
    }


def test_a_large_search_compares_only_its_best(write_run, report_of):
    for trial in range(10):
        write_run([trial], {"algo.lr": trial})
    (env,) = report_of().envs
    assert {pair.second for pair in env.ranking.comparisons} == {
        f"ppo lr={lr}" for lr in range(2, 9)
    }
    assert has_note(env, "the best 8 of 10")
