"""Which runs are seeds of one setting, and which are kept apart."""

from pathlib import Path

import pytest
from running import train

import drillbook


def table(report):
    return {env.label: {s.label: list(s.scores) for s in env.settings} for env in report.envs}


def identity(code=None, references=None, files=None):
    return {"env_code": code, "references": references or {}, "files": files or {}}


def resume(steps, changed=None, **parts):
    return {"steps": steps, "changed": changed or {}, "identity": identity(**parts)}


def test_an_edited_env_is_another_env(write_run, report_of):
    for score, (seed, code) in enumerate([(0, "aa"), (1, "aa"), (0, "bb")]):
        write_run([score], {"seed": seed}, identity=identity(code))
    assert table(report_of()) == {"Toy-v0 code=aa": {"ppo": [0, 1]}, "Toy-v0 code=bb": {"ppo": [2]}}


def test_an_edited_algorithm_is_another_setting(write_run, report_of):
    for score, code in enumerate(["aa", "bb"]):
        write_run([score], identity={"algo_code": code})
    assert table(report_of()) == {"Toy-v0": {"ppo code=aa": [0], "ppo code=bb": [1]}}


def test_real_runs_are_told_apart_by_what_they_recorded(sweep, report_of, monkeypatch):
    keys = ["env=pendulum", "use_recipes=false", "steps=64", "algo.batch_size=64", "compile=false"]
    keys += ["env.kwargs.g='${oc.decode:${oc.env:G}}'", "eval.episodes=1", "wandb.mode=disabled"]
    for seed, g in enumerate(["1", "1", "2", "1"]):
        monkeypatch.setenv("G", g)
        run = drillbook.train([*keys, f"seed={seed}", f"hydra.run.dir={sweep / str(seed)}"])
    drillbook.resume(run.run_dir, ["steps=128", "env.kwargs.g=30"])
    envs = report_of().envs
    seeds = [[run.config["seed"] for run in s.scored] for env in envs for s in env.settings]
    assert sorted(seeds) == [[0, 1], [2], [3]]
    assert {env.ranking.metric for env in envs} == {"evaluation"}
    assert sum("→30 at step 64" in env.label for env in envs) == 1


def test_per_env_values_are_part_of_the_env(write_run, write_monitor, report_of):
    write_run([1], {"env.per_env.g": [1, 2]})
    write_run([2], {"env.per_env.g": [1, 9]})
    write_monitor("other/monitor.csv", "3,1,1")
    assert table(report_of()) == {
        "Toy-v0": {"other": [3]},
        "Toy-v0 per_env.g=[1, 2]": {"ppo": [1]},
        "Toy-v0 per_env.g=[1, 9]": {"ppo": [2]},
    }


def test_references_and_data_files_count_by_what_they_held(write_run, report_of):
    keys = {"env.kwargs.g": "${oc.env:G}", "wandb.group": "${oc.env:JOB}", "algo.demos": "a.npz"}
    for score, (g, demos) in enumerate(["ax", "ax", "ay", "bx"]):
        references = {"env.kwargs.g": g, "wandb.group": str(score)}
        write_run([score], keys, identity=identity(None, references, {"algo.demos": demos}))
    report = report_of()
    assert table(report) == {
        "Toy-v0 g.digest=a": {"ppo demos.content=x": [0, 1], "ppo demos.content=y": [2]},
        "Toy-v0 g.digest=b": {"ppo": [3]},
    }
    assert not any("not recorded" in note for env in report.envs for note in env.notes)


def test_ranks_that_raised_num_envs_are_another_setting(write_run, report_of):
    write_run([1], {"seed": 0, "num_envs": 1})
    write_run([2], {"seed": 0, "num_envs": 4, "launcher.num_cpu": 4})
    assert table(report_of()) == {"Toy-v0": {"ppo num_envs=1": [1], "ppo num_envs=4": [2]}}


def test_how_often_a_run_is_evaluated_matters_only_if_that_can_stop_it(write_run, report_of):
    for score, every in enumerate([10, 20]):
        write_run([score], {"eval.every": every})
        write_run([score], {"eval.every": every, "algo.name": "sac", "stop.mean_return": 0})
    assert table(report_of())["Toy-v0"] == {
        "ppo": [0, 1],
        "sac eval.every=10": [0],
        "sac eval.every=20": [1],
    }


def test_a_run_is_not_passed_off_as_one_that_always_had_its_last_config(write_run, report_of):
    keys = {"env.kwargs.g": 30}
    write_run([1], keys)
    write_run([2], keys, resumes=[resume(50, {"launcher.num_cpu": [2, 1]})])
    write_run([3], keys, resumes=[resume(50, {"env.kwargs.g": [10, 30]})])
    write_run([4], keys, resumes=[resume(50, {"algo.lr": [0.5, 0.1]})])
    write_run([5], keys, resumes=[{"steps": 70, "command": "drillbook resume 'a b' algo.lr=0.1"}])
    assert table(report_of()) == {
        "Toy-v0 g=30": {
            "ppo lr=0.1": [1, 2],
            "ppo lr=0.5→0.1 at step 50": [4],
            "ppo lr=?→0.1 at step 70": [5],
        },
        "Toy-v0 g=10→30 at step 50": {"ppo": [3]},
    }


def test_code_edited_before_a_resume_is_history_too(write_run, report_of):
    write_run([1], identity=identity("aa"), resumes=[resume(50, code="aa")])
    write_run([2], identity=identity("aa"), resumes=[resume(50, code="bb")])
    write_run([3], resumes=[resume(50, code="aa")])
    assert table(report_of()) == {
        "Toy-v0": {"ppo": [3]},
        "Toy-v0 code=aa": {"ppo": [1]},
        "Toy-v0 code=aa→bb at step 50": {"ppo": [2]},
    }


def test_a_change_that_was_undone_or_came_before_training_is_none(write_run, report_of):
    there, back = {"algo.lr": [0.1, 0.5]}, {"algo.lr": [0.5, 0.1]}
    write_run([1])
    write_run([2], resumes=[resume(0, back)])
    write_run([3], resumes=[resume(50, there), resume(20, back)])
    assert table(report_of()) == {"Toy-v0": {"ppo": [1, 2, 3]}}


def test_seeds_that_were_all_given_longer_stay_together(write_run, report_of):
    write_run([1], {"steps": 100})
    for score, at in ((2, 30), (3, 50)):
        write_run([score], {"steps": 100}, resumes=[resume(at, {"steps": [50, 100]})])
    assert table(report_of()) == {"Toy-v0": {"ppo steps=100": [1], "ppo steps=50→100": [2, 3]}}


@pytest.mark.parametrize(
    ("folders", "settings"),
    [
        ("seed_1 seed_2", 1),
        ("mine/seed0 mine/seed42", 1),
        ("mine/seed/3 mine/seed/7", 1),
        ("run_1 run_2", 1),
        ("seed_1/logs seed_2/logs", 1),
        ("a_seed1_batch_64 a_seed2_batch_64 a_seed1_batch_128", 2),
        ("PPO_1 PPO_2", 1),
        ("ppo/0 ppo/1", 1),
        ("zoo/Toy-v0_1 zoo/Toy-v0_2", 1),
        ("batch_64/1 batch_64/2 batch_128/1 batch_128/2", 2),
        ("batch_64 batch_128", 2),
        ("batch/64 batch/128", 2),
        ("ppo_64 ppo_128", 2),
        ("layers_1 layers_2", 2),
        ("gae-0 gae-1", 2),
        ("lr_1e-3 lr_1e-4", 2),
        ("gamma_0.9 gamma_0.99", 2),
    ],
)
def test_monitor_folders_are_seeds_only_if_named_so(write_monitor, report_of, folders, settings):
    for folder in folders.split():
        write_monitor(f"{folder}/monitor.csv", "1,1,1")
    (env,) = report_of().envs
    assert len(env.settings) == settings
    assert sum(len(setting.scores) for setting in env.settings) == len(folders.split())


@pytest.mark.parametrize(
    ("names", "seeds"),
    [
        ("0 1 7", {"logs": 1}),
        ("0.0 0.1", {"logs": 1}),
        ("worker_0 worker_1", {"logs": 1}),
        ("seed_0 seed_1", {"logs": 2}),
        ("train eval", {"train": 1, "eval": 1}),
        ("batch_64 batch_128", {"batch_64": 1, "batch_128": 1}),
    ],
)
def test_a_folder_s_files_are_workers_only_if_numbered_so(write_monitor, report_of, names, seeds):
    for name in names.split():
        write_monitor(f"logs/{name}.monitor.CSV", "1,1,1")
    (env,) = report_of().envs
    assert {setting.label: len(setting.scores) for setting in env.settings} == seeds


def test_a_file_that_the_env_writes_does_not_split_the_seeds(sweep, report_of):
    keys = ["env=gym", "env.entry_point=logging_env:Logging", "steps=64"]
    keys += ["env.kwargs.log=env.log", "env.kwargs.data=length.txt"]
    for seed, length in enumerate("334"):
        Path("length.txt").write_text(length)
        drillbook.resume(train(sweep / str(seed), *keys, f"seed={seed}"), ["steps=128"])
    envs = report_of().envs
    seeds = [[run.config["seed"] for run in s.scored] for env in envs for s in env.settings]
    assert sorted(seeds) == [[0, 1], [2]]
